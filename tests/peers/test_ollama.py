"""Ollama judges how we read its store, and the Modelfiles that we write for it."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from tests.peers import tiny_models
from tests.peers.programs import weightsmith, window_job

SETTINGS = '''
TEMPLATE """{{ .System }} "{{ .Prompt }}"
"""
SYSTEM Always say "yes"
REQUIRES 0.14.0
PARAMETER stop "a b"
PARAMETER stop </s>
PARAMETER temperature 0.25
MESSAGE user Is it "so" or not?
'''


@pytest.fixture
def ollama(tmp_path, monkeypatch):
    """Runs Ollama's command against a server and a store of this test's own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{probe.getsockname()[1]}")
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "store"))
    monkeypatch.setenv("OLLAMA_NO_CLOUD", "1")
    monkeypatch.setenv("HOME", str(tmp_path))
    program = Path(os.environ["WEIGHTSMITH_OLLAMA"]) / "bin" / "ollama"

    def run(*arguments) -> str:
        return subprocess.run([program, *arguments], check=True, capture_output=True, text=True, timeout=120).stdout

    with subprocess.Popen([program, "serve"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while subprocess.run([program, "list"], capture_output=True).returncode != 0:
                assert server.poll() is None
                time.sleep(0.2)
            yield run
        finally:
            server.terminate()


def layers_of(store: Path, place: str) -> set[tuple[str, str]]:
    manifest = json.loads((store / "manifests/registry.ollama.ai" / place).read_text())
    return {(layer["mediaType"].rpartition(".")[2], layer["digest"]) for layer in manifest["layers"]}


def test_a_model_goes_out_of_ollama_and_back_in_with_all_that_it_had(tmp_path, ollama):
    model = tiny_models.plain_llama(tmp_path / "tiny.gguf")
    projector = tmp_path / "mmproj.gguf"
    tower = tiny_models.write(tmp_path / "tower", tiny_models.Design("clip", ""), {"v.patch": np.ones((2, 2), "f4")})
    weightsmith("edit", tower, "--set", "general.type=projector", "-y", "-o", projector)
    (tmp_path / "first").write_text(f"FROM {model}\nFROM {projector}\n{SETTINGS}")
    ollama("create", "me/Seer:q4", "-f", tmp_path / "first")
    ollama("cp", "me/Seer:q4", "example.org/org/copy")

    listed = weightsmith("list", tmp_path / "store")["models"]
    assert sorted(each["name"] for each in listed) == sorted(row.split()[0] for row in ollama("list").splitlines()[1:])
    assert all(each["mmproj"] == each["path"] + "#projector" and "fault" not in each for each in listed)
    weightsmith("compare", "ollama:me/seer:q4", model)
    weightsmith("compare", "ollama:me/seer:q4#projector", projector)

    (tmp_path / "second").write_text(window_job("modelfile", "ollama:me/seer:q4", tmp_path / "my result.gguf"))
    ollama("create", "again", "-f", tmp_path / "second")
    before, after = (layers_of(tmp_path / "store", place) for place in ("me/Seer/q4", "library/again/latest"))
    assert {kind for kind, _ in before} == {"model", "projector", "template", "system", "params", "messages"}
    assert after == before
