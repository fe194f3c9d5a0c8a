"""Writes the vectors that codec_test.cpp and encoder_test.cpp check. Every answer is ggml's, ml_dtypes' or numpy's.

WEIGHTSMITH_LLAMA=PREFIX python -m tests.peers.make_vectors
"""

import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.peers import codec, dtypes, ggml, inputs
from tests.peers.checks import float_bits

FOLDER = Path(__file__).parents[1] / "core" / "vectors"
BLOCK_TYPES = [name for name in ggml.CODED_TYPES if name not in dtypes.DTYPES]

# Enough to reach each of the 2,048 entries of the largest codebook many times.
RANDOM_BLOCKS = 1024


def _hex(array: np.ndarray) -> str:
    return array.tobytes().hex()


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()


def types() -> Iterator[tuple]:
    """TYPE, ggml id or -1, values in a block, bytes in a block."""
    for name, type_id in ggml.TYPE_IDS.items():
        yield name, type_id, ggml.block(name).size, ggml.block(name).bytes
    for name in dtypes.DTYPES:
        if name not in ggml.TYPE_IDS:
            yield name, ggml.LATER_TYPE_IDS.get(name, -1), 2 if name == "F4" else 1, dtypes.item_bytes(name)


def decoded() -> Iterator[tuple]:
    """TYPE, stored bytes, their F32 values."""
    for name in BLOCK_TYPES:
        stored = ggml.encode(name, inputs.gaussian(name, max(64, ggml.block(name).size)))
        yield name, _hex(stored), _hex(ggml.decode(name, stored))
    for name in dtypes.DTYPES:
        stored = inputs.codes(name, wide_count=23)
        if dtypes.item_bytes(name) == 2:
            edges = [1, 0x3FF, 0x400, 0x7BFF, 0x7C00, 0x7C01, 0x7F80, 0x7FC0, 0x8000, 0xFC00, 0xFF80, 0xFFFF]
            stored = stored.view("<u2")[[*edges, *range(0, 65536, 1111)]].view(np.uint8)
        yield name, _hex(stored), _hex(float_bits(dtypes.decode(name, stored)))


def decoded_digests() -> Iterator[tuple]:
    """TYPE, input, blocks, SHA-256 of the F32 values with each NaN as 7fc00000.

    The input is `counting` (every 16-bit code in order) or `random` (the top bytes of SplitMix64 from seed 0).
    """
    for name in BLOCK_TYPES:
        stored = inputs.split_mix(0, RANDOM_BLOCKS * ggml.block(name).bytes)
        yield name, "random", RANDOM_BLOCKS, _digest(float_bits(ggml.decode(name, stored)))
    for name in ("F16", "BF16", "I16", "U16"):
        yield name, "counting", 65536, _digest(float_bits(dtypes.decode(name, inputs.codes(name, 0))))


def encoded() -> Iterator[tuple]:
    """TYPE, kind of data, F32 values, their stored bytes."""
    for name in ("F16", "BF16", *codec.SAME_BYTES):
        for kind in inputs.HARD_KINDS:
            values = inputs.hard_values(kind, name, rows={"Q8_0": 4, "Q8_K": 8}.get(name, 2)).ravel()
            yield name, kind, _hex(values), _hex(ggml.encode(name, values))
    for name in ("F32", "F16", "BF16"):
        yield name, "special", _hex(inputs.special_values()), _hex(ggml.encode(name, inputs.special_values()))
    values = inputs.hard_values("mixed", "F32", rows=1)
    yield "F32", "mixed", _hex(values), _hex(ggml.encode("F32", values))
    yield "F64", "mixed", _hex(values), _hex(values.astype(np.float64))


def encoded_digests() -> Iterator[tuple]:
    """TYPE, SHA-256 of the stored bytes.

    The input is the floats whose bits are 4096 n - 1, 4096 n and 4096 n + 1, for every n below 2^20 in order.
    They include every code of either type, every tie between two codes, and the neighbours of both.
    """
    bits = ((np.arange(2**20)[:, None] << 12) + [-1, 0, 1]).astype(np.uint32)
    for name in ("F16", "BF16"):
        yield name, _digest(ggml.encode(name, bits.view(np.float32).ravel()))


def encoded_weights() -> Iterator[tuple]:
    """TYPE, kind of data, `plain` or `weighted`, ggml's RMSE rounded up, SHA-256 of bytes that ours must equal or -.

    There are 32 rows of 256 values. Let x be the sum of the next four `random` bytes less 510, over 8192. A `bell`
    value is x, a `heavy` one 64 x |x|, and a `positive` one |x| + (row mod 4) / 32. In a weighted row of this table,
    the importance of column i, which weights the RMSE too, is 2 to the power of (`random` byte i mod 8).
    """
    bell = (inputs.split_mix(0, 32 * 256 * 4).reshape(32, 256, 4).sum(axis=-1, dtype=int) - 510) / 8192
    kinds = {"bell": bell, "heavy": 64 * bell * abs(bell), "positive": abs(bell) + np.arange(32)[:, None] % 4 / 32}
    powers = np.exp2(inputs.split_mix(0, 256) % 8, dtype=np.float32)
    for use, names, importance in (
        ("plain", [*codec.SAME_BYTES, *codec.SEARCHING], None),
        ("weighted", codec.USES_IMPORTANCE, powers),
    ):
        for name, (kind, values) in itertools.product(names, kinds.items()):
            stored = ggml.encode(name, values, importance)
            error = codec.error(name, stored, values, importance)
            digest = _digest(stored) if use == "plain" and name in codec.SAME_BYTES else "-"
            yield name, kind, use, f"{error * (1 + 1e-6):.6e}", digest


def files() -> dict[str, str]:
    texts = {}
    for table in (types, decoded, decoded_digests, encoded, encoded_digests, encoded_weights):
        credit = "Made by tests/peers/make_vectors.py with ggml, ml_dtypes and numpy. Data is little-endian, in hex."
        lines = [f"# {line.strip()}" for line in [credit, *table.__doc__.splitlines()] if line.strip()]
        lines += [" ".join(str(field) for field in row) for row in table()]
        texts[f"{table.__name__}.txt"] = "\n".join(lines) + "\n"
    return texts


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in files().items():
        (FOLDER / file_name).write_text(text)
