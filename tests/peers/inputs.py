"""Test data that is the same with every version of numpy."""

import zlib

import numpy as np

from tests.peers import dtypes


def split_mix(seed: int, count: int) -> np.ndarray:
    """The top bytes of the SplitMix64 sequence, which tests/core/vectors/vectors.h computes too."""
    words = np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15 + seed
    words = (words ^ words >> 30) * 0xBF58476D1CE4E5B9
    words = (words ^ words >> 27) * 0x94D049BB133111EB
    return (words >> 56).astype(np.uint8)


def random_bytes(seed: str, *shape: int) -> np.ndarray:
    return split_mix(zlib.crc32(seed.encode()), int(np.prod(shape))).reshape(shape)


def gaussian(seed: str, *shape: int, sigma: float = 0.02) -> np.ndarray:
    """A sum of twelve uniform numbers, which needs no function that could round differently elsewhere."""
    uniform = random_bytes(seed, *shape, 24).view("<u2")
    return ((uniform.sum(axis=-1) / 65535 - 6) * sigma).astype(np.float32)


def codes(dtype: str, wide_count: int) -> np.ndarray:
    """The bytes of every code of a narrow dtype; of the extremes and some random codes of a wide one."""
    width = dtypes.item_bytes(dtype)
    if width <= 2:
        return np.arange(2 if dtype == "BOOL" else 256**width, dtype=f"<u{width}").view(np.uint8)
    kind = dtypes.DTYPES[dtype]
    if np.issubdtype(kind, np.integer):
        edges = [0, 1, 2**24 + 1, 2**24 + 3, np.iinfo(kind).min, np.iinfo(kind).max]
    else:
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 0.1, 1 + 2.0**-24, 1 + 3 * 2.0**-24, 1e-45, 3.4e38]
    noise = random_bytes(dtype, wide_count * width).view(kind)
    if dtype == "F64":  # within the range of F32, subnormals included
        noise = np.ldexp(noise.view(np.int64).astype(kind), np.arange(wide_count) % 280 - 216)
    return np.concatenate([np.array(edges, kind), noise]).view(np.uint8)


def with_neighbours(values: np.ndarray) -> np.ndarray:
    """Each value, then the floats just below and above it, as three rows."""
    values = values.astype(np.float32)
    return np.stack([values, np.nextafter(values, np.float32(-np.inf)), np.nextafter(values, np.float32(np.inf))])


def midpoints(dtype: str) -> np.ndarray:
    """The values halfway between adjacent finite codes of F16 or BF16, of both signs."""
    values = dtypes.decode(dtype, codes(dtype, 0))[:0x8000]
    finite = values[np.isfinite(values)].astype(np.float64)
    halfway = (finite[:-1] + finite[1:]) / 2
    return np.concatenate([halfway, -halfway]).astype(np.float32)


# The lowest and highest level of the types that round to the nearest.
_LEVELS = {"Q4_0": (-8, 7), "Q5_0": (-16, 15), "Q4_1": (0, 15), "Q5_1": (0, 31)}
_LEVELS |= dict.fromkeys(("Q8_0", "Q8_1", "Q8_K"), (-127, 127))

_LARGEST = {
    "F32": float(np.finfo(np.float32).max), "BF16": 255 * 2.0**120, "F16": 65504, "Q8_0": 127 * 65504,
    "Q8_1": 65504 / 32, "Q8_K": 2.0**127, "Q5_0": 16 * 65504, "Q5_1": 65504, "Q4_0": 8 * 65504, "Q4_1": 65504,
}  # fmt: skip


def _ties(type_name: str, rows: int) -> np.ndarray:
    if type_name not in _LEVELS:
        halfway = midpoints("BF16" if type_name == "BF16" else "F16")
        spread = np.linspace(0, halfway.size - 1, rows * 32).astype(int)
        return with_neighbours(halfway[spread]).reshape(-1, 32)
    # With both outer levels in a block the scale is 1, so that the other values lie halfway between two codes.
    low, high = _LEVELS[type_name]
    blocks = with_neighbours((np.arange(rows * 32) + 111) % (high - low) + low + 0.5).reshape(-1, 32)
    blocks[:, :2] = high, low
    return blocks


HARD_KINDS = ("gaussian", "ties", "tiny", "subnormal", "zero", "large", "mixed")


def hard_values(kind: str, type_name: str, rows: int) -> np.ndarray:
    """Rows of 32 values that the type can hold and that an encoder is likely to get wrong."""
    noise = gaussian(kind, rows, 32, sigma=1).astype(np.float64)
    match kind:
        case "gaussian":
            values = noise * 0.02
        case "ties":
            values = _ties(type_name, rows)
        case "tiny":  # subnormal in F16, as a value or as the scale of a block
            values = np.ldexp(noise, -12 - 5 * np.arange(rows)[:, None] % 16)
        case "subnormal":  # in F32; the reciprocal of a block's scale may overflow
            values = np.ldexp(noise, -119 - 9 * np.arange(rows)[:, None] % 32)
        case "zero":
            values = np.copysign(0, noise)
        case "large":
            values = np.clip(noise / 2, -1, 1) * _LARGEST[type_name]
        case "mixed":
            values = np.ldexp(noise, random_bytes(kind, rows, 32).astype(int) % 48 - 36)
            values = np.clip(values, -_LARGEST.get(type_name, np.inf), _LARGEST.get(type_name, np.inf))
    return values.astype(np.float32)


DISTRIBUTIONS = ("gaussian", "heavy-tailed", "all-positive", "constant", "zero", "tiny", "outlier-column")


def distribution(kind: str, rows: int, length: int) -> np.ndarray:
    """Weights on which an encoder's search may fare worse than ggml's."""
    noise = gaussian(kind, rows, length)
    row = np.arange(rows)[:, None]
    match kind:
        case "gaussian":
            values = noise
        case "heavy-tailed":  # Student's t with three degrees of freedom
            values = noise / np.sqrt(np.mean(gaussian("t", 3, rows, length, sigma=1).astype(np.float64) ** 2, axis=0))
        case "all-positive":  # from touching zero to far above it
            values = np.abs(noise) + 0.02 * (row % 4) ** 2
        case "constant":
            values = np.repeat(noise[:, :1], length, axis=1)
        case "zero":
            values = np.copysign(0, noise)
        case "tiny":  # the scale units are subnormal half floats
            values = np.ldexp(noise, -8 - row % 4)
        case "outlier-column":
            values = noise * np.where(random_bytes(kind, length) < 3, 50, 1)
    return values.astype(np.float32)


def importance(length: int) -> np.ndarray:
    """Mean squared activations, which differ between columns by up to 256 times."""
    return np.ldexp(1 + random_bytes("importance", length) / 256, random_bytes("octave", length) % 8).astype(np.float32)


def special_values() -> np.ndarray:
    """Infinities, and quiet and signalling NaNs with payloads in their high and low bits."""
    magnitudes = np.array([0x7F800000, 0x7F800001, 0x7FA00000, 0x7FC00000, 0x7FC12345, 0x7FFFFFFF], np.uint32)
    return np.concatenate([magnitudes, magnitudes | 0x80000000]).view(np.float32)
