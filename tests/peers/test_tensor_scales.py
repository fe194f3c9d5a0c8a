"""An NVFP4 weight gets a sibling scale where llama.cpp applies it, and nowhere else."""

from pathlib import Path

import numpy as np
import pytest

from tests.peers import ggml, ggml_reader, tiny_models
from tests.peers.checks import assert_writes_sense
from tests.peers.programs import llama, logits, weightsmith
from tests.peers.tiny_models import DESIGNS, ROUNDING, TIED, difference, write


def llama_cpp_applies_scale(folder: Path, design: tiny_models.Design, name: str) -> bool:
    tensors = tiny_models.weights(design)
    blocks = ggml.encode("NVFP4", 64 * tensors[name])
    scale = np.full(len(blocks) if blocks.ndim == 3 else 1, 1 / 64, np.float32)
    plain = write(folder / "plain.gguf", design, tensors | {name: ggml.decode("NVFP4", blocks) / 64})
    scaled = write(folder / "scaled.gguf", design, tensors | {name: blocks, name.replace(".weight", ".scale"): scale})
    try:
        # The other programs log from a thread, and may exit before it has said why.
        llama("simple", "-m", scaled, "-n", 1, "The")
    except AssertionError as failure:
        if "wrong number of tensors" not in str(failure):
            raise
        return False
    return difference(scaled, plain) < ROUNDING


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_an_export_has_the_scales_that_llama_cpp_applies(tmp_path, design):
    model = tiny_models.exported(tmp_path, design, "NVFP4")
    tiny_models.assert_runs_as_decoded(model, design)
    tensors = ggml_reader.read(model).tensors
    quantized = [name for name, tensor in tensors.items() if tensor.type == "NVFP4"]
    scaled = [name for name in quantized if name.replace(".weight", ".scale") in tensors]
    assert scaled == [name for name in quantized if llama_cpp_applies_scale(tmp_path, design, name)]


def cast_onto_tied_model(folder: Path, *options) -> tuple[Path, list[str]]:
    np.save(folder / "head.npy", tiny_models.weights(DESIGNS["llama"])["output.weight"])
    model, output = write(folder / "tied.gguf", TIED, tiny_models.weights(TIED)), folder / "cast.gguf"
    return output, weightsmith("cast", folder / "head.npy", model, "-o", output, "--quant", "NVFP4", *options)[
        "notices"
    ]


def test_a_spoken_head_brings_its_scale(tmp_path):
    output, notices = cast_onto_tied_model(tmp_path, "--speak")
    assert set(ggml_reader.read(output).tensors) == {*tiny_models.weights(TIED), "output.weight", "output.scale"}
    assert not any("does not run" in notice for notice in notices)
    tiny_models.assert_runs_as_decoded(output, TIED)


def test_shared_embeddings_come_with_a_question(tmp_path):
    output, notices = cast_onto_tied_model(tmp_path, "--yes")
    again = ("cast", tmp_path / "head.npy", tmp_path / "tied.gguf", "--quant", "NVFP4", "-o", tmp_path / "asked.gguf")
    assert [question["kind"] for question in weightsmith(*again, code=3)["questions"]] == ["unloadable"]
    assert any("does not run" in notice for notice in notices)
    with pytest.raises(AssertionError, match=r"GGML_ASSERT.*NVFP4"):
        logits(output)


@pytest.mark.parametrize("command", ["export --type F16 --keep-vectors", "edit --set-type output.weight=F16"])
def test_a_head_that_leaves_nvfp4_takes_its_scales_along(tmp_path, command):
    design = DESIGNS["llama"]
    tensors = tiny_models.weights(design)
    sides = {"output.scale": np.float32([1 / 64]), "output.input_scale": np.float32([1])}
    blocks = ggml.encode("NVFP4", 64 * tensors["output.weight"])
    model = write(tmp_path / "scaled.gguf", design, tensors | {"output.weight": blocks} | sides)
    verb, *options = command.split()
    weightsmith(verb, model, *options, "-o", tmp_path / "plain.gguf", "--yes")
    assert difference(tmp_path / "plain.gguf", model) < ROUNDING


def test_a_trained_model_writes_sense(tmp_path, instruct, instruct_f32):
    """Its layers and its head are NVFP4, and the embeddings that it would share stay as they are."""
    layers, output = tmp_path / "layers.gguf", tmp_path / "spoken.gguf"
    weightsmith("cast", instruct, instruct_f32, "-o", layers, "--tensor", "*_proj.weight", "--quant", "NVFP4")
    weightsmith("cast", instruct, layers, "-o", output, "--quant", "NVFP4", "--speak")
    assert sum(name.endswith(".scale") for name in ggml_reader.read(output).tensors) == 30 * 7 + 1
    assert_writes_sense(output)
