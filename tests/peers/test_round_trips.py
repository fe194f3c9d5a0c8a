"""Trained weights cross between Hugging Face and GGUF layouts unchanged, and no question is asked on the way."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.peers import convert, ggml_reader, hub
from tests.peers.checks import assert_writes_sense, changed_tensors
from tests.peers.programs import complete, weightsmith


def cast_everything(voice: Path, model: Path, output: Path, count: int, *options) -> None:
    result = weightsmith("cast", voice, model, "-o", output, "--tensor", "*", *options)
    assert result["questions"] == []
    assert len({row["target"] for row in result["tensors"] if row["status"] == "cast"}) == count


def differing_weights(ours: Path, theirs: Path) -> list[str]:
    first, second = load_file(ours / "model.safetensors"), load_file(theirs / "model.safetensors")
    assert {name: (array.dtype, array.shape) for name, array in first.items()} == {
        name: (array.dtype, array.shape) for name, array in second.items()
    }
    return [name for name in first if not np.array_equal(first[name].view(np.uint8), second[name].view(np.uint8))]


@pytest.fixture(scope="module")
def gpt2() -> Path:
    return hub.snapshot(hub.GPT2)


@pytest.fixture(scope="module")
def gpt2_f32(gpt2, tmp_path_factory) -> Path:
    return convert.convert(gpt2, tmp_path_factory.mktemp("converted") / "gpt2-F32.gguf")


def test_own_tensors_onto_the_gguf(tmp_path, instruct, instruct_f32):
    cast_everything(instruct, instruct_f32, tmp_path / "same.gguf", 272)
    assert changed_tensors(ggml_reader.read(instruct_f32), ggml_reader.read(tmp_path / "same.gguf")) == set()


@pytest.mark.parametrize("target", ["instruct", "base"])
def test_the_gguf_onto_a_folder_gives_the_weights_that_it_came_from(tmp_path, request, instruct, instruct_f32, target):
    folder = request.getfixturevalue(target)
    cast_everything(instruct_f32, folder, tmp_path / "out", 272)
    assert differing_weights(tmp_path / "out", instruct) == []
    for companion in folder.glob("*.json"):
        assert (tmp_path / "out" / companion.name).read_bytes() == companion.read_bytes()


def test_another_models_tensors_onto_the_gguf_give_its_conversion(tmp_path, base, instruct_f32):
    cast_everything(base, instruct_f32, tmp_path / "base.gguf", 272)
    ours = ggml_reader.read(tmp_path / "base.gguf").tensors
    for name, weights in convert.gguf_tensors(base).items():
        assert ours[name] == ggml_reader.Tensor("F32", weights.shape, weights.view(np.uint8).ravel()), name


def test_a_spoken_head_unties_a_folder(tmp_path, base, instruct):
    weightsmith("cast", base, instruct, "-o", tmp_path / "out", "--speak")
    config = json.loads((instruct / "config.json").read_text())
    assert json.loads((tmp_path / "out" / "config.json").read_text()) == config | {"tie_word_embeddings": False}
    head = load_file(tmp_path / "out" / "model.safetensors")["lm_head.weight"]
    assert head.tobytes() == load_file(base / "model.safetensors")["model.embed_tokens.weight"].tobytes()
    assert_writes_sense(convert.convert(tmp_path / "out", tmp_path / "untied.gguf"))


def test_gpt2s_own_tensors_onto_its_gguf(tmp_path, gpt2, gpt2_f32):
    # The checkpoint stores each layer's causal mask, which a GGUF has no place for.
    cast_everything(gpt2, gpt2_f32, tmp_path / "gpt2.gguf", 148, "--exclude", "h.*.attn.bias")
    assert changed_tensors(ggml_reader.read(gpt2_f32), ggml_reader.read(tmp_path / "gpt2.gguf")) == set()
    assert complete(tmp_path / "gpt2.gguf", "Monday, Tuesday, Wednesday,", tokens=4) == " Thursday, Friday,"


def test_gpt2s_gguf_onto_its_folder(tmp_path, gpt2, gpt2_f32):
    cast_everything(gpt2_f32, gpt2, tmp_path / "out", 148)
    assert differing_weights(tmp_path / "out", gpt2) == []
