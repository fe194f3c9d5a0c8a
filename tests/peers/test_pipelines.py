"""diffusers writes pipelines, and loads and runs what Weightsmith makes of them."""

import shutil
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.peers.programs import torch_python, weightsmith
from tests.peers.writers import finish

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def _write_branches(tuned: dict[str, np.ndarray], path: Path) -> dict[str, np.ndarray]:
    """Returns the values of the cond branch, rounded to BF16."""
    writer = gguf.GGUFWriter(path, "sd1")
    cond = {}
    for branch, sign in (("uncond.", -1), ("cond.", 1)):
        for name, original in tuned.items():
            values = sign * original
            if values.ndim == 1 or values.size % 256:
                writer.add_tensor(branch + name, values)
            else:
                blocks = gguf.quantize(values.reshape(-1, 256), Q8_0)
                writer.add_tensor(branch + name, blocks, raw_dtype=Q8_0)
                writer.add_array(f"comfy.gguf.orig_shape.{branch}{name}", list(values.shape))
                values = gguf.dequantize(blocks, Q8_0).reshape(values.shape)
            cond[name] = values.astype(ml_dtypes.bfloat16).astype(np.float32)
    finish(writer)
    return cond


@pytest.fixture(scope="module")
def results(tmp_path_factory) -> tuple[Path, dict[str, np.ndarray]]:
    """Importing diffusers takes most of the time, so all results are made first and run together."""
    folder = tmp_path_factory.mktemp("pipelines")
    torch_python("tests.peers.pipeline", "write", folder)
    voice = folder / "two.gguf"
    cond = _write_branches(load_file(folder / "tuned.values"), voice)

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
