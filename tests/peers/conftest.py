import os
from pathlib import Path

import pytest

from tests.peers import convert, hub
from tests.peers.programs import llama, torch_python

pytest.register_assert_rewrite("tests.peers.checks", "tests.peers.conversions")


def pytest_configure():
    for variable in ("WEIGHTSMITH_BIN", "WEIGHTSMITH_LLAMA", "WEIGHTSMITH_LLAMA_SOURCE", "WEIGHTSMITH_TORCH"):
        if not os.path.isdir(os.environ.get(variable, "")):
            raise pytest.UsageError(f"{variable} does not name a folder. Run these tests with ./dev test --peers.")


@pytest.fixture(scope="session", autouse=True)
def _private_operation_log(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def instruct() -> Path:
    return hub.snapshot(hub.INSTRUCT)


@pytest.fixture(scope="session")
def base() -> Path:
    return hub.snapshot(hub.BASE)


@pytest.fixture(scope="session")
def instruct_f32(instruct, tmp_path_factory) -> Path:
    return convert.convert(instruct, tmp_path_factory.mktemp("converted") / "instruct-F32.gguf")


@pytest.fixture(scope="session")
def instruct_q4(instruct_f32) -> Path:
    path = instruct_f32.with_name("instruct-Q4_K_M.gguf")
    llama("quantize", instruct_f32, path, "Q4_K_M")
    return path


@pytest.fixture(scope="session")
def saved(tmp_path_factory) -> Path:
    """A folder with a small model for each of saved_designs.py, and beside each what llama.cpp's converter makes."""
    folder = tmp_path_factory.mktemp("saved")
    torch_python("tests.peers.saved_models", folder)
    torch_python("tests.peers.their_converter", "f32", *(path for path in folder.iterdir() if path.is_dir()))
    return folder
