"""llama.cpp tokenizes with a converted tokenizer as the tokenizers library does with the original."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.peers.programs import llama, weightsmith
from tests.peers.splittings import CASES, TEXT
from tests.peers.vocabularies import rebuild_tokenizers


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory) -> Path:
    root = tmp_path_factory.mktemp("tokenizers")
    rebuild_tokenizers(root, CASES, is_tuned=True)
    return root


def ids_in_llama_cpp(model: Path, text: str = TEXT) -> list[int]:
    path = model.with_suffix(".txt")
    path.write_bytes(text.encode())
    return json.loads(llama("tokenize", "-m", model, "-f", path, "--ids", "--no-escape", "--log-disable"))


@pytest.mark.parametrize("name", CASES)
def test_llama_cpp_gives_the_ids_of_the_tokenizers_library(rebuilt, tmp_path, name):
    output = tmp_path / "model.gguf"
    result = weightsmith("convert", rebuilt / name, "-o", output)
    assert result.get("splitting") == CASES[name].pre
    assert ids_in_llama_cpp(output) == json.loads((rebuilt / name / "ids.json").read_text())


def test_the_text_tells_every_splitting_from_the_others(rebuilt):
    alike = [name for name, case in CASES.items() if case.vocabulary == "llama-bpe"]
    assert len({(rebuilt / name / "ids.json").read_text() for name in alike}) == len(alike)


def test_a_named_splitting_is_the_one_that_llama_cpp_uses(rebuilt, tmp_path):
    output = tmp_path / "model.gguf"
    weightsmith("convert", rebuilt / "tekken", "--pre", "llama-bpe", "-o", output)
    assert ids_in_llama_cpp(output) == json.loads((rebuilt / "llama3/ids.json").read_text())


def test_llama_cpp_stops_at_every_token_that_transformers_stops_at(instruct, tmp_path):
    folder, output = shutil.copytree(instruct, tmp_path / "tuned", symlinks=False), tmp_path / "model.gguf"
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [2, 0, 8, 9]}))
    weightsmith("convert", folder, "-o", output)
    log = llama("tokenize", "-m", output, "-p", "a", log=True)
    assert {2, 0, 8, 9} <= {int(found) for found in re.findall(r"EOG token += (\d+)", log)}
