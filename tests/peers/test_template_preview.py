"""The preview of a chat template, through the real llama.cpp, beside what Jinja itself renders."""

import os
from pathlib import Path

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tests.peers import tiny_models
from tests.peers.programs import window_job

TEMPLATES = Path(os.environ["WEIGHTSMITH_LLAMA_SOURCE"]) / "models" / "templates"
CHAT = [
    {"role": "system", "content": "You are a helpful assistant"},
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "content": "Hi there"},
    {"role": "user", "content": "How are you?"},
]


def preview(folder: Path, template: str, code: int = 0, llama: Path | None = None) -> str:
    (folder / "chat.jinja").write_text(template)
    model = tiny_models.plain_llama(folder / "tiny.gguf")
    return window_job("preview", model, folder / "chat.jinja", llama or os.environ["WEIGHTSMITH_LLAMA"], code=code)


@pytest.mark.parametrize(
    "name", ["Qwen-Qwen2.5-7B-Instruct", "meta-llama-Llama-3.1-8B-Instruct", "microsoft-Phi-3.5-mini-instruct"]
)
def test_a_published_template_renders_as_in_jinja(tmp_path, name):
    template = (TEMPLATES / f"{name}.jinja").read_text()
    # llama.cpp tells a template today's date, where Jinja leaves it its own.
    template = '{%- set date_string = "1 Jan 2000" -%}' + template
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(template)
    expected = jinja.render(messages=CHAT, add_generation_prompt=True, bos_token="<s>", eos_token="</s>")
    assert preview(tmp_path, template) == expected


@pytest.mark.parametrize(
    ("template", "text"), [("{# nothing #}", ""), ("{{ messages[-1].content }}\n\n!", "How are you?\n\n!")]
)
def test_the_preview_is_exactly_what_the_template_writes(tmp_path, template, text):
    assert preview(tmp_path, template) == text


@pytest.mark.parametrize(
    ("template", "reason"),
    [("{% for m in messages %}{{ m.role }", "Expected }}"), ("{{ raise_exception('Roles!') }}", "Exception: Roles!")],
)
def test_a_faulty_template_gives_llama_cpps_reason(tmp_path, template, reason):
    text = preview(tmp_path, template, code=2)
    assert text.startswith("llama.cpp cannot use this template.")
    assert reason in text


def test_the_reason_is_found_when_a_crash_loses_the_log(tmp_path):
    silent = tmp_path / "llama-completion"
    silent.write_text(f'#!/bin/sh\nexec "{os.environ["WEIGHTSMITH_LLAMA"]}/bin/llama-completion" "$@" 2>/dev/null\n')
    silent.chmod(0o755)
    text = preview(tmp_path, "{% for m in messages %}{{ m.role }", code=2, llama=silent)
    assert text.startswith("llama.cpp cannot use this template.\n\nparser: Parser Error: Expected }} (Got })\n")
    assert text.rstrip().endswith("^")
