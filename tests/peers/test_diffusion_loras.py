"""A diffusion LoRA in any naming fuses as diffusers' fuse_lora does, onto a pipeline and onto the original names."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.peers.programs import torch_python, weightsmith

CASES = {
    "stable_diffusion_xl": ("kohya", "kohya-original", "comfy", "diffusers", "diffusers-bare", "dora"),
    "flux": ("kohya", "comfy", "diffusers"),
    "stable_diffusion_3": ("diffusers",),
    "wan": ("comfy", "diffusers"),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("loras")
    torch_python("tests.peers.diffusion_loras", folder)
    return folder


def weights_of(path: Path) -> dict:
    files = {file.parent.name: file for file in path.glob("*/*.safetensors")} if path.is_dir() else {"": path}
    return {(component, name): each for component, file in files.items() for name, each in load_file(file).items()}


@pytest.mark.parametrize("form", ["folder", "single.safetensors"])
@pytest.mark.parametrize(("model", "case"), [(model, case) for model, cases in CASES.items() for case in cases])
def test_it_equals_fuse_lora(made, tmp_path, model, case, form):
    strength = 1 if case == "dora" else 0.75
    lora = made / model / case / "lora.safetensors"
    weightsmith("cast", lora, made / model / form, "--strength", strength, "-o", tmp_path / form)
    found, expected, before = (weights_of(each / form) for each in (tmp_path, lora.parent, made / model))
    assert found.keys() == expected.keys()
    assert sum(not np.array_equal(before[name], values) for name, values in expected.items()) > 10
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-6 * np.abs(values).max(), err_msg=str(name))
