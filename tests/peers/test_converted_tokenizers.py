"""llama.cpp tokenizes with a converted tokenizer as the tokenizers library does with the original."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.peers import ggml_reader
from tests.peers.programs import llama, outline, torch_python, weightsmith
from tests.peers.splittings import CASES, TEXT

SMALL = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "head_dim": 8}
SMALL |= {"num_key_value_heads": 1, "hidden_size_per_layer_input": 0, "query_pre_attn_scalar": 8}


def vocabulary(name: str) -> dict:
    keys = ggml_reader.read(Path(os.environ["WEIGHTSMITH_LLAMA_SOURCE"]) / f"models/ggml-vocab-{name}.gguf").keys
    texts = {
        key: [each.decode() for each in keys.get(f"tokenizer.ggml.{key}", ([],))[-1]] for key in ("tokens", "merges")
    }
    numbers = {
        field: np.frombuffer(keys.get(f"tokenizer.ggml.{key}", (b"",))[-1], kind).tolist()
        for field, key, kind in (("types", "token_type", np.int32), ("scores", "scores", np.float32))
    }
    return texts | numbers | {"eos": int.from_bytes(keys["tokenizer.ggml.eos_token_id"][-1], "little")}


def write_model(folder: Path, model_type: str, tokens: int, eos: int) -> None:
    folder.mkdir()
    config = SMALL | {"model_type": model_type, "vocab_size": tokens + 8, "tie_word_embeddings": True}
    (folder / "config.json").write_text(json.dumps(config | {"eos_token_id": eos}))
    save_file({"unused": np.zeros(1, np.float32)}, folder / "model.safetensors")
    shapes = outline(folder, "safetensors")[0]
    save_file({name: np.ones(shape, np.float16) for name, shape in shapes.items()}, folder / "model.safetensors")


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory) -> Path:
    root = tmp_path_factory.mktemp("tokenizers")
    vocabularies = {name: vocabulary(name) for name in {case.vocabulary for case in CASES.values()}}
    for name, found in vocabularies.items():
        (root / f"{name}.json").write_text(json.dumps(found))
    for name, case in CASES.items():
        found = vocabularies[case.vocabulary]
        write_model(root / name, case.model_type, len(found["tokens"]), found["eos"])
    torch_python("tests.peers.real_tokenizers", root)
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
    ends = {2, 0, 8, 9}
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [2, 0, 8, 9]}))
    weightsmith("convert", folder, "-o", output)
    log = llama("tokenize", "-m", output, "-p", "a", log=True)
    assert ends <= {int(found) for found in re.findall(r"EOG token += (\d+)|$", log) if found}
