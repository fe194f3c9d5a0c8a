"""Our decoders give ggml's and ml_dtypes' values, bit for bit."""

from pathlib import Path

import numpy as np
import pytest
import safetensors

from tests.peers import dtypes, ggml, inputs
from tests.peers.checks import assert_same_floats
from tests.peers.programs import weightsmith
from tests.peers.writers import write_blocks, write_raw_safetensors


def exported(path: Path, *options: str) -> np.ndarray:
    output = path.with_name(f"{path.stem}{''.join(options)}.npy")
    weightsmith("export", path, "-o", output, *options)
    return np.load(output)


@pytest.mark.parametrize("type_name", ggml.CODED_TYPES)
def test_random_blocks(tmp_path, type_name):
    layout = ggml.block(type_name)
    stored = inputs.random_bytes(type_name, 701, 768 // layout.size * layout.bytes)
    ours = exported(write_blocks(tmp_path / "x.gguf", type_name, stored), "--type", "F32")
    assert_same_floats(ours, ggml.decode(type_name, stored))


@pytest.mark.parametrize("type_name", [name for name in ggml.CODED_TYPES if name != "F16"])
def test_quantized_weights(tmp_path, type_name):
    weights = inputs.gaussian(type_name, 2, 5, 512)
    stored = ggml.encode(type_name, weights)
    ours = exported(write_blocks(tmp_path / "x.gguf", type_name, stored))
    assert_same_floats(ours, ggml.decode(type_name, stored))
    # For the two internal types, it is ggml's encoder that says what the bytes mean.
    assert np.linalg.norm(ours - weights) / np.linalg.norm(weights) < (0.01 if type_name.startswith("Q8") else 0.9)


@pytest.mark.parametrize(("type_name", "dtype"), [*ggml.PLAIN_TYPES.items(), ("F16", "<f2")])
def test_ggml_types_that_numpy_has(tmp_path, type_name, dtype):
    stored = inputs.random_bytes(type_name, 7, 33 * ggml.block(type_name).bytes)
    ours = exported(write_blocks(tmp_path / "x.gguf", type_name, stored))
    assert (ours.dtype, ours.shape, ours.tobytes()) == (np.dtype(dtype), (7, 33), stored.tobytes())


@pytest.mark.parametrize("dtype", dtypes.DTYPES)
def test_safetensors_codes(tmp_path, dtype):
    stored = inputs.codes(dtype, wide_count=50_000)
    theirs = dtypes.typed(dtype, stored)
    path = write_raw_safetensors(tmp_path / "x.safetensors", dtype, [theirs.size], stored.tobytes())
    assert safetensors.deserialize(path.read_bytes())[0][1]["dtype"] == dtype

    if "F" in dtype:
        assert_same_floats(exported(path, "--type", "F32"), dtypes.decode(dtype, stored))
    ours = exported(path)
    if theirs.dtype.type.__module__ == "numpy":
        assert (ours.dtype, ours.tobytes()) == (theirs.dtype, theirs.tobytes())
    else:
        assert_same_floats(ours, dtypes.decode(dtype, stored))


def test_f64_that_numpy_would_turn_into_infinity_is_refused(tmp_path):
    values = np.array([1, 1e39, -1e300, np.inf])
    path = write_raw_safetensors(tmp_path / "x.safetensors", "F64", [4], values.tobytes())
    assert "2 values" in weightsmith("export", path, "-o", tmp_path / "x.npy", "--type", "F32", code=2)["errors"][0]
    assert not (tmp_path / "x.npy").exists()


@pytest.mark.parametrize(("dtype", "size"), [("F6_E2M3", 6), ("F6_E3M2", 6), ("C64", 64)])
def test_dtypes_that_are_not_decoded_are_copied(tmp_path, dtype, size):
    path = write_raw_safetensors(tmp_path / "x.safetensors", dtype, [2, 4], bytes(range(size)))
    weightsmith("export", path, "-o", tmp_path / "copy.safetensors")
    copy = safetensors.deserialize((tmp_path / "copy.safetensors").read_bytes())
    assert copy == safetensors.deserialize(path.read_bytes())


@pytest.mark.parametrize("dtype", ["F6_E2M3", "F6_E3M2"])
def test_the_bit_order_of_f6_is_not_guessed(tmp_path, dtype):
    path = write_raw_safetensors(tmp_path / "x.safetensors", dtype, [2, 4], bytes(6))
    assert dtype in weightsmith("export", path, "-o", tmp_path / "x.npy", code=2)["errors"][0]
    assert not (tmp_path / "x.npy").exists()
