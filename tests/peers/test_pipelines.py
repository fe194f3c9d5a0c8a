"""diffusers writes pipelines, and loads and runs what Weightsmith makes of them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.peers.programs import torch_python, weightsmith
from tests.peers.writers import write_branches


@pytest.fixture(scope="module")
def results(tmp_path_factory) -> tuple[Path, dict[str, np.ndarray]]:
    """Importing diffusers takes most of the time, so all results are made first and run together."""
    folder = tmp_path_factory.mktemp("pipelines")
    torch_python("tests.peers.pipeline", "write", folder)
    voice = folder / "two.gguf"
    cond = write_branches(voice, load_file(folder / "tuned.values"))
    cond = {name: values.astype(np.float32) for name, values in cond.items()}

    swap = ("--strip-prefix", "cond.", "--only-type", "F8_E4M3")
    weightsmith("cast", voice, folder / "fp8", "-o", folder / "swapped", *swap)
    shutil.copytree(folder / "half", folder / "branch", ignore=shutil.ignore_patterns("*.safetensors"))
    weights = folder / "branch" / "unet" / "diffusion_pytorch_model.safetensors"
    weightsmith("export", voice, "-o", weights, "--strip-prefix", "cond.", "--type", "BF16")
    weightsmith("edit", folder / "half", "--split", "500K", "-o", folder / "split")
    weightsmith("edit", folder / "fp8", "--merge", "-o", folder / "merged")
    torch_python("tests.peers.pipeline", "run", *(folder / name for name in ("swapped", "branch", "split", "merged")))
    return folder, cond


def _assert_loaded(path: Path, expected: dict[str, np.ndarray]) -> None:
    loaded = load_file(path)
    assert loaded.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(loaded[name], values, name, strict=True)


def test_a_swap_replaces_the_linear_layers_and_nothing_else(results):
    folder, cond = results
    linear = {name: values for name, values in cond.items() if cond[f"{name.rpartition('.')[0]}.weight"].ndim == 2}
    assert 0 < len(linear) < len(cond)
    _assert_loaded(folder / "swapped.loaded", load_file(folder / "fp8.values") | linear)


def test_a_branch_serves_as_a_component(results):
    folder, cond = results
    _assert_loaded(folder / "branch.loaded", cond)


def test_a_variant_is_split_and_shards_are_merged(results):
    folder, _ = results
    files = {name: len(list(folder.glob(f"{name}/unet/*.safetensors"))) for name in ("half", "split", "fp8", "merged")}
    assert files["half"] == files["merged"] == 1
    assert min(files["split"], files["fp8"]) > 1
    _assert_loaded(folder / "split.loaded", load_file(folder / "half.values"))
    _assert_loaded(folder / "merged.loaded", load_file(folder / "fp8.values"))
