"""The command line gives ggml's bytes, or the same bytes as one call of the encoder, and llama.cpp runs them."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.peers import codec, convert, ggml, ggml_reader, hub, inputs, tiny_models
from tests.peers.checks import assert_writes_sense
from tests.peers.programs import complete, weightsmith

FOR_ACTIVATIONS = ["Q8_1", "Q8_K"]
BLOCK_TYPES = [name for name in (*codec.SAME_BYTES, *codec.SEARCHING) if name not in codec.NEEDS_IMPORTANCE]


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


@pytest.fixture(scope="module")
def many_tiles(tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("tiles") / "x.npy"
    np.save(path, np.random.default_rng(1).standard_normal((1201, 2304), np.float32))
    return path


@pytest.mark.parametrize("type_name", BLOCK_TYPES)
def test_the_thread_count_changes_nothing(tmp_path, many_tiles, type_name):
    for threads in (1, 3):
        output = tmp_path / f"{threads}.gguf"
        weightsmith("export", many_tiles, "-o", output, "--type", type_name, "--threads", threads)
        weight, *scale = ggml_reader.read(output).tensors.values()
        values = np.load(many_tiles) / (scale[0].values() if scale else 1)
        np.testing.assert_array_equal(weight.stored, codec.encode(type_name, values).ravel(), strict=True)


@pytest.mark.parametrize("type_name", [name for name in BLOCK_TYPES if name not in FOR_ACTIVATIONS])
def test_llama_cpp_computes_with_the_stored_values(tmp_path, type_name):
    design = tiny_models.DESIGNS["llama"]
    tiny_models.assert_runs_as_decoded(tiny_models.exported(tmp_path, design, type_name), design)


@pytest.mark.parametrize("type_name", codec.NEEDS_IMPORTANCE)
def test_an_export_has_no_importance_for_a_type_that_needs_it(tmp_path, many_tiles, type_name):
    result = weightsmith("export", many_tiles, "-o", tmp_path / "x.gguf", "--type", type_name, code=2)
    assert f"{type_name} needs an importance matrix" in str(result)


@pytest.mark.parametrize("type_name", FOR_ACTIVATIONS)
def test_a_type_for_activations_comes_with_a_warning(tmp_path, many_tiles, type_name):
    result = weightsmith("export", many_tiles, "-o", tmp_path / "x.gguf", "--type", type_name)
    assert any(f"llama.cpp does not run {type_name}" in notice for notice in result["notices"])


def test_an_exported_model_writes_sense(tmp_path, instruct_f32):
    weightsmith("export", instruct_f32, "-o", tmp_path / "model.gguf", "--type", "IQ4_NL", "--keep-vectors")
    assert_writes_sense(tmp_path / "model.gguf")


def test_a_model_in_blocks_of_256_can_count(tmp_path):
    """The rows of SmolLM2 do not fit these types. GPT-2's do, but not even ggml can give its embeddings 4 bits."""
    source, output = convert.convert(hub.snapshot(hub.GPT2), tmp_path / "gpt2.gguf"), tmp_path / "Q4_K.gguf"
    weightsmith("cast", source, source, "-o", output, "--tensor", "blk.*", "--quant", "Q4_K", "--keep-vectors")
    assert sum(tensor.type == "Q4_K" for tensor in ggml_reader.read(output).tensors.values()) == 12 * 4
    assert complete(output, "one, two, three, four, five,", tokens=4) == " six, seven,"
