"""gguf-py writes a diffusion model with two branches, and safetensors and numpy judge what becomes of it."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
from safetensors.numpy import save_file

from tests.peers.programs import weightsmith
from tests.peers.writers import write_branches

SHAPES = {
    "layers.0.attention.qkv.weight": (192, 64),
    "layers.0.attention.qkv.bias": (192,),
    "layers.0.feed_forward.w1.weight": (64, 80),
    "layers.0.norm.weight": (64,),
    "conv_in.weight": (64, 4, 3, 3),
}


def _read(path: Path) -> dict[str, tuple]:
    """numpy's front of the library cannot load FP8, so tensors are compared as the library finds them stored."""
    tensors = safetensors.deserialize(path.read_bytes())
    return {name: (tensor["dtype"], tuple(tensor["shape"]), bytes(tensor["data"])) for name, tensor in tensors}


@pytest.fixture
def cond(tmp_path) -> dict[str, tuple]:
    """Writes two.gguf, and returns what its cond branch should be in BF16."""
    random = np.random.default_rng(0)
    tensors = {name: random.standard_normal(shape, np.float32) for name, shape in SHAPES.items()}
    branch = write_branches(tmp_path / "two.gguf", tensors)
    return {name: ("BF16", shape, branch[name].tobytes()) for name, shape in SHAPES.items()}


def test_a_branch_is_exported_in_its_original_shapes(cond, tmp_path):
    output = tmp_path / "cond.safetensors"
    weightsmith("export", tmp_path / "two.gguf", "-o", output, "--strip-prefix", "cond.", "--type", "BF16")
    assert _read(output) == cond


def test_a_branch_replaces_the_fp8_matrices(cond, tmp_path):
    qkv, w1, alone = "layers.0.attention.qkv", "layers.0.feed_forward.w1", "final_layer.linear"
    tensors = {name: np.ones(shape, np.float16) for name, shape in SHAPES.items()}
    for module in (qkv, w1, alone):
        tensors[f"{module}.weight"] = np.ones(SHAPES.get(f"{module}.weight", (4, 64)), ml_dtypes.float8_e4m3fn)
        tensors[f"{module}.weight_scale"] = np.array(0.5, np.float32)
        tensors[f"{module}.comfy_quant"] = np.frombuffer(b'{"format": "float8_e4m3fn"}', np.uint8)
    tensors[f"{w1}.bias"] = np.ones(64, np.float16)
    layers = {module: {"format": "float8_e4m3fn"} for module in (qkv, w1, alone)}
    target, output = tmp_path / "fp8.safetensors", tmp_path / "result.safetensors"
    save_file(tensors, target, {"_quantization_metadata": json.dumps({"layers": layers})})

    options = ("--strip-prefix", "cond.", "--only-type", "F8_E4M3")
    result = weightsmith("cast", tmp_path / "two.gguf", target, "-o", output, *options)

    assert (result["swapped"], result["swapped_biases"], result["not_swapped"]) == (2, 1, [f"{alone}.weight"])
    assert any(f"{w1}.bias" in notice for notice in result["notices"])
    gone = {f"{module}.{part}" for module in (qkv, w1) for part in ("weight_scale", "comfy_quant")}
    kept = {name: tensor for name, tensor in _read(target).items() if name not in gone}
    assert _read(output) == kept | {name: cond[name] for name in (f"{qkv}.weight", f"{qkv}.bias", f"{w1}.weight")}
    with safetensors.safe_open(output, "numpy") as file:
        assert list(json.loads(file.metadata()["_quantization_metadata"])["layers"]) == [alone]
