"""llama.cpp and transformers see edited keys, and llama.cpp does what the questions say that it would."""

import json
from pathlib import Path

import pytest
from safetensors import safe_open

from tests.peers import ggml_reader, tiny_models
from tests.peers.programs import complete, llama, torch_python, weightsmith

TEMPLATE = "{% for message in messages %}«{{ message.content }}»{% endfor %}"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory) -> Path:
    return tiny_models.plain_llama(tmp_path_factory.mktemp("keys") / "tiny.gguf")


def token_ids(model: Path, prompt: str) -> list[int]:
    return json.loads(llama("tokenize", "-m", model, "-p", prompt, "--ids", "--log-disable"))


def set_tokens(tokens: list[str]) -> str:
    return f"--set=tokenizer.ggml.tokens={json.dumps(tokens)}"


def set_types(first: str) -> str:
    return f"--set=tokenizer.ggml.token_type={json.dumps([first, 'control', 'control', *['byte'] * 256])}"


def test_llama_cpp_sees_harmless_edits(tmp_path, tiny):
    output = tmp_path / "edited.gguf"
    settings = ("general.name=Mine", "general.alignment=256", "llama.context_length=512", "llama.rope.freq_base=5e5")
    options = [f"--set={setting}" for setting in (*settings, "tokenizer.ggml.bos_token_id=2")]
    renamed = set_tokens(["<mine>", *tiny_models.TOKENS[1:]])
    weightsmith("edit", tiny, "-o", output, *options, renamed, set_types("control"))
    assert token_ids(output, "<mine>") == [2, 0]
    assert ggml_reader.read(output).tensors == ggml_reader.read(tiny).tensors
    assert tiny_models.difference(output, tiny) > 0
    assert complete(output, "a", tokens=1)


def test_llama_cpp_chats_through_an_edited_template(tmp_path, tiny):
    template, output = tmp_path / "chat.jinja", tmp_path / "edited.gguf"
    template.write_text(TEMPLATE, encoding="utf-8-sig")
    weightsmith("edit", tiny, "-o", output, set_types("unknown"), "--set-file", f"tokenizer.chat_template={template}")
    options = ("--jinja", "-cnv", "-st", "-n", 1, "-c", 256, "-t", 1, "--fit", "off", "--no-warmup", "--temp", 0)
    assert "«hi»" in llama("completion", "-m", output, "-p", "hi", *options)


RISKS = {
    "architecture": "--set=general.architecture=qwen2",
    "no architecture": "--remove=general.architecture",
    "required key": "--remove=llama.context_length",
    "required epsilon": "--remove=llama.attention.layer_norm_rms_epsilon",
    "wrong type": "--set=llama.context_length:u64=256",
    "name that is no string": "--set=general.name:u32=1",
    "layers": "--set=llama.block_count=2",
    "width": "--set=llama.embedding_length=128",
    "heads": "--set=llama.attention.head_count_kv=2",
    "experts": "--set=llama.expert_used_count=1",
    "rope scaling": "--set=llama.rope.scaling.type=ntk",
    "tokenizer": "--set=tokenizer.ggml.model=gpt2",
    "template": "--set=tokenizer.chat_template={% if messages %}",
    "token count": set_tokens([*tiny_models.TOKENS, "more"]),
    "repeated token": set_tokens(["<s>", *tiny_models.TOKENS[1:]]),
    "lost byte token": set_tokens([token.replace("<0x61>", "other") for token in tiny_models.TOKENS]),
    "too few scores": "--set=tokenizer.ggml.scores=[0]",
}


@pytest.mark.parametrize("option", RISKS.values(), ids=RISKS)
def test_llama_cpp_refuses_what_is_asked_about(tmp_path, tiny, option):
    output = tmp_path / "edited.gguf"
    weightsmith("edit", tiny, "-o", output, option, code=3)
    assert not output.exists()
    weightsmith("edit", tiny, "-o", output, option, "--yes")
    with pytest.raises(AssertionError, match=r"llama-completion .* gave"):
        complete(output, "a", tokens=1)


def test_llama_cpp_ignores_a_token_id_outside_the_vocabulary(tmp_path, tiny):
    output, option = tmp_path / "edited.gguf", "--set=tokenizer.ggml.bos_token_id=259"
    weightsmith("edit", tiny, "-o", output, option, code=3)
    weightsmith("edit", tiny, "-o", output, option, "--yes")
    assert token_ids(output, "a") == token_ids(tiny, "a")


def test_transformers_loads_an_edited_folder(tmp_path, instruct):
    output = tmp_path / "edited"
    weightsmith("edit", instruct, "-o", output, "--set=author=Zoë", f"--set=tokenizer.chat_template={TEMPLATE}")
    with safe_open(output / "model.safetensors", "numpy") as file:
        assert file.metadata() == {"format": "pt", "author": "Zoë"}
    assert json.loads(torch_python("tests.peers.render_chat", output, "hi")) == "«hi»"
