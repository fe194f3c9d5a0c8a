"""The generated samples are real models to the other tools."""

import re
from pathlib import Path

import pytest
import safetensors

from tests.peers import ggml_reader
from tests.peers.checks import changed_tensors
from tests.peers.programs import complete, llama, weightsmith

MODEL = "synthetic-llama-Q4_K_M.gguf"
WORDS = r"[ a-z]{16,}"  # the weights are noise, so the words mean nothing


@pytest.fixture(scope="module")
def samples(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("samples")
    weightsmith("samples", folder)
    return folder


def test_the_model_runs(samples):
    assert re.fullmatch(WORDS, complete(samples / MODEL, "Once"))


@pytest.mark.parametrize("voice", ["synthetic-noir.safetensors", "synthetic-terse-delta.safetensors"])
def test_the_model_runs_with_a_voice(tmp_path, samples, voice):
    output = tmp_path / "voiced.gguf"
    weightsmith("cast", samples / voice, samples / MODEL, "-o", output, "--speak")
    assert changed_tensors(ggml_reader.read(samples / MODEL), ggml_reader.read(output)) == {"output.weight"}
    assert re.fullmatch(WORDS, complete(output, "Once"))


def test_the_safetensors_library_sees_the_same_tensors(samples):
    paths = list(samples.rglob("*.safetensors"))
    assert len(paths) >= 5
    for path in paths:
        theirs = {name: (entry["dtype"], entry["shape"]) for name, entry in safetensors.deserialize(path.read_bytes())}
        stored = [part for entry in weightsmith("info", path)["tensors"] for part in entry.get("parts", [entry])]
        assert {entry["name"]: (entry["type"], entry["shape"]) for entry in stored} == theirs


@pytest.mark.parametrize("options", [(), ("--no-tensor-first-split",)], ids=["plain", "metadata-first"])
def test_shards_from_llama_gguf_split(tmp_path, samples, options):
    llama("gguf-split", "--split-max-tensors", 16, *options, samples / MODEL, tmp_path / "in")
    shards = sorted(tmp_path.glob("in-*.gguf"))
    assert len(shards) > 1
    whole = weightsmith("info", samples / MODEL)["tensors"]
    for shard in shards:
        info = weightsmith("info", shard)
        assert (info["tensors"], info["problems"]) == (whole, [])

    weightsmith("export", shards[-1], "-o", tmp_path / "out.gguf")
    assert [path.read_bytes() for path in sorted(tmp_path.glob("out*"))] == [path.read_bytes() for path in shards]
    weightsmith("export", shards[0], "-o", tmp_path / "joined.gguf", "--tensor", "*")
    assert ggml_reader.read(tmp_path / "joined.gguf").tensors == ggml_reader.read(samples / MODEL).tensors
