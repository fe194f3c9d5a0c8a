"""transformers and llama.cpp read edited settings and special tokens, and agree about repeated tokens."""

import json
import re
from pathlib import Path

import pytest

from tests.peers import hub, tiny_models
from tests.peers.programs import complete, llama, torch_python, weightsmith

HOLDERS = ("tokenizer", "config", "text_config", "generation")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory) -> Path:
    design = tiny_models.DESIGNS["llama"]
    return tiny_models.write(tmp_path_factory.mktemp("settings") / "tiny.gguf", design, tiny_models.weights(design))


def read(*folders: Path) -> list[dict]:
    return json.loads(torch_python("tests.peers.read_settings", *folders))


def test_transformers_sees_only_the_edited_settings(tmp_path, instruct):
    output = tmp_path / "edited"
    settings = ("rms_norm_eps=1e-6", "generation_config.json:repetition_penalty=1.5")
    options = [f"--set-config={setting}" for setting in settings]
    weightsmith("edit", instruct, "-o", output, *options, '--remove-config="transformers.js_config"', "--set=author=me")
    before, after = (found["settings"] for found in read(instruct, output))
    del before["transformers.js_config"]
    assert after == before | {"rms_norm_eps": 1e-6, "repetition_penalty": 1.5}


def test_transformers_starts_stops_and_pads_with_the_new_tokens(tmp_path, instruct):
    source, output = tmp_path / "source", tmp_path / "edited"
    start, text = {"SpecialToken": {"id": "<|im_start|>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}
    adds_bos = {
        "type": "TemplateProcessing",
        "single": [start, text],
        "pair": [start, text, start, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {"<|im_start|>": {"id": "<|im_start|>", "ids": [1], "tokens": ["<|im_start|>"]}},
    }
    weightsmith("edit", instruct, "-o", source, f"--set-config=tokenizer.json:post_processor={json.dumps(adds_bos)}")
    roles = ("--set-token=bos=<|endoftext|>", "--set-token=eos=Ġfour", "--set-token-id=pad=3")
    weightsmith("edit", source, "-o", output, *roles)
    before, after = read(source, output)
    four = json.loads((instruct / "tokenizer.json").read_bytes())["model"]["vocab"]["Ġfour"]
    for holder in HOLDERS:
        assert after[holder] == {"bos": 0, "eos": four, "pad": 3}, holder
    assert (before["encoded"][0], after["encoded"][0]) == (1, 0)
    assert after["tokens"] == before["tokens"]
    assert four in before["generated"][:-1]
    assert after["generated"] == before["generated"][: before["generated"].index(four) + 1]


def test_a_nested_config_and_a_list_of_ids_follow(tmp_path):
    output, listed = tmp_path / "edited", "--set-config=generation_config.json:eos_token_id=[2, 49279]"
    roles = [f"--set-token-id={role}" for role in ("bos=3", "eos=4", "pad=5")]
    weightsmith("edit", hub.snapshot(hub.VISION), "-o", output, listed, *roles)
    (found,) = read(output)
    for holder in HOLDERS:
        assert found[holder] == {"bos": 3, "eos": [4, 2, 49279] if holder == "generation" else 4, "pad": 5}, holder


def test_llama_cpp_takes_the_new_tokens(tmp_path, tiny):
    output = tmp_path / "edited.gguf"
    weightsmith("edit", tiny, "-o", output, "--set-token=bos=</s>", "--set-token=eos=<s>", "--set-token-id=pad=7")
    assert json.loads(llama("tokenize", "-m", output, "-p", "a", "--ids", "--log-disable"))[0] == 2
    log = llama("tokenize", "-m", output, "-p", "a", log=True)
    assert dict(re.findall(r"(BOS|EOS|PAD) token += (\d+)", log)) == {"BOS": "2", "EOS": "1", "PAD": "7"}


FIRST_TOKENS = {
    "twins": (["a", "b", "a"], True),
    "the same up to a zero byte": (["a\0b", "a\0c", "b"], True),
    "the name of an empty token": (["[EMPTY_2]", "b", ""], True),
    "empty ones": (["", "\0", ""], False),
    "the same only as they read": (["A", " a", "▁a"], False),
}


@pytest.mark.parametrize(("tokens", "aborts"), FIRST_TOKENS.values(), ids=FIRST_TOKENS)
def test_repeated_tokens_are_a_problem_where_llama_cpp_aborts(tmp_path, tiny, tokens, aborts):
    output = tmp_path / "edited.gguf"
    listed = json.dumps([*tokens, *tiny_models.TOKENS[3:]])
    weightsmith("edit", tiny, "-o", output, f"--set=tokenizer.ggml.tokens={listed}", "--yes")
    assert ("repeated token" in json.dumps(weightsmith("info", output)["problems"])) == aborts
    if aborts:
        with pytest.raises(AssertionError, match=r"llama-completion .* gave -6"):
            complete(output, "a", tokens=1)
    else:
        complete(output, "a", tokens=1)


@pytest.mark.parametrize("repository", [hub.INSTRUCT, hub.GPT2, hub.WHISPER, hub.VISION])
def test_real_vocabularies_repeat_nothing(repository):
    assert "repeated token" not in json.dumps(weightsmith("audit", hub.snapshot(repository)))
