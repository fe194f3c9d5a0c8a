"""Our encoders give ggml's bytes."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.peers import ggml, ggml_reader, inputs
from tests.peers.programs import weightsmith


def assert_encodes_as_ggml(folder: Path, type_name: str, values: np.ndarray, *options) -> None:
    save_file({"x.weight": values}, folder / "x.safetensors")
    weightsmith("export", folder / "x.safetensors", "-o", folder / "x.gguf", "--type", type_name, *options)
    ours = ggml_reader.read(folder / "x.gguf").tensors["x.weight"]
    assert (ours.type, ours.shape) == (type_name, values.shape)
    np.testing.assert_array_equal(ours.stored, ggml.encode(type_name, values).ravel(), strict=True)


@pytest.mark.parametrize("kind", inputs.HARD_KINDS)
@pytest.mark.parametrize("type_name", ["F32", "F16", "BF16", "Q8_0"])
def test_hard_values(tmp_path, type_name, kind):
    assert_encodes_as_ggml(tmp_path, type_name, inputs.hard_values(kind, type_name, rows=4096))


@pytest.mark.parametrize("type_name", ["F32", "F16", "BF16"])
def test_infinities_and_nans(tmp_path, type_name):
    assert_encodes_as_ggml(tmp_path, type_name, inputs.special_values().reshape(2, -1))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("type_name", "row_length"), [("F16", 2079), ("BF16", 2079), ("Q8_0", 2080)])
def test_a_tensor_of_many_tiles(tmp_path, type_name, row_length, threads):
    values = np.random.default_rng(1).standard_normal((2503, row_length), np.float32)
    assert_encodes_as_ggml(tmp_path, type_name, values, "--threads", threads)
