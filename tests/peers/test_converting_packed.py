"""MXFP4 and NVFP4 weights keep their codes in GGUF, wherever llama.cpp then computes rightly with them."""

import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.peers import ggml_reader
from tests.peers.conversions import assert_same_tensors, distance
from tests.peers.programs import logits, torch_python, weightsmith
from tests.peers.saved_designs import DESIGNS, PROMPT

# llama.cpp rounds the input of a quantized matrix to 8 bits. A scale that it ignored would be 1,000 times off.
ROUNDING = 0.1


def _nibbles(values: np.ndarray) -> np.ndarray:
    codes = values.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    return codes[..., 0::2] | codes[..., 1::2] << 4


def _as_nvfp4(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    groups = values.reshape(len(values), -1, 16)
    outer = np.float32(np.abs(values).max() / 6 / 448)
    scales = (np.abs(groups).max(-1) / 6 / outer).astype(ml_dtypes.float8_e4m3fn)
    codes = _nibbles(groups / (scales.astype(np.float32)[..., None] * outer)).reshape(len(values), -1)
    module = name.removesuffix(".weight")
    sides = {f"{module}.weight_scale_2": np.array(outer), f"{module}.input_scale": np.array(0.25, np.float32)}
    return {name: codes, f"{module}.weight_scale": scales} | sides


def _as_mxfp4(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    groups = values.swapaxes(1, 2).reshape(len(values), values.shape[2], -1, 32)
    exponents = np.ceil(np.log2(np.abs(groups).max(-1) / 6))
    blocks = _nibbles(groups / np.exp2(exponents)[..., None])
    return {f"{name}_blocks": np.ascontiguousarray(blocks), f"{name}_scales": (exponents + 127).astype(np.uint8)}


def _is_linear(name: str, values: np.ndarray) -> bool:
    spared = ("visual", "vision", "projector", "connector", "embed", "lm_head", "gate.weight", "router", "mtp")
    return (
        values.ndim == 2
        and name.endswith(".weight")
        and values.shape[1] % 64 == 0
        and not any(word in name for word in spared)
    )


def pack(source: Path, folder: Path, scheme: str) -> Path:
    shutil.copytree(source, folder)
    tensors, packed = load_file(folder / "model.safetensors"), {}
    for name, values in tensors.items():
        if scheme == "NVFP4" and _is_linear(name, values):
            packed |= _as_nvfp4(name, values)
        elif scheme == "MXFP4" and values.ndim == 3:
            packed |= _as_mxfp4(name, values)
        else:
            packed[name] = values
    save_file(packed, folder / "model.safetensors", {"format": "pt"})
    method = {"quant_method": "modelopt", "quant_algo": "NVFP4"} if scheme == "NVFP4" else {"quant_method": "mxfp4"}
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"quantization_config": method}))
    return folder


def assert_repacked(folder: Path, scheme: str) -> Path:
    """The conversion has the values of the decoded folder's, as ggml decodes them, and runs like it."""
    output, plain, decoded = (folder.with_name(name) for name in ("packed.gguf", "plain", "decoded.gguf"))
    weightsmith("convert", folder, "-o", output)
    weightsmith("export", folder, "--type", "F32", "-o", plain)
    weightsmith("convert", plain, "-o", decoded)
    found = ggml_reader.read(output).tensors
    assert scheme in {tensor.type for tensor in found.values()}
    for name, tensor in ggml_reader.read(decoded).tensors.items():
        values, scale = found[name].values(), found.get(name.replace(".weight", ".scale"))
        if found[name].type == "NVFP4":
            values = values * scale.values().reshape(-1, *[1] * (values.ndim - 1))
        np.testing.assert_allclose(values, tensor.values(), rtol=1e-6, err_msg=name)
    assert distance(output, logits(decoded, PROMPT)) < ROUNDING
    return output


@pytest.mark.parametrize("name", [name for name in DESIGNS if name not in ("gpt2", "gemma3", "smolvlm")])
def test_nvfp4_keeps_its_values_and_runs(saved, tmp_path, name):
    assert_repacked(pack(saved / name, tmp_path / name, "NVFP4"), "NVFP4")


def test_the_blocks_are_those_of_their_converter(saved, tmp_path):
    cases = {"gpt-oss": "MXFP4", "qwen3": "NVFP4", "mixtral": "NVFP4", "qwen35-text": "NVFP4"}
    folders = {name: pack(saved / name, tmp_path / name / name, scheme) for name, scheme in cases.items()}
    torch_python("tests.peers.their_converter", "f32", *folders.values())
    for name, folder in folders.items():
        assert_same_tensors(assert_repacked(folder, cases[name]), folder.with_name(f"theirs-{name}.gguf"))


def test_a_preset_leaves_them_as_they_are(saved, tmp_path):
    folder, output = pack(saved / "gpt-oss", tmp_path / "packed", "MXFP4"), tmp_path / "model.gguf"
    weightsmith("convert", folder, "Q8_0", "-o", output)
    tensors = ggml_reader.read(output).tensors
    assert (tensors["blk.0.ffn_up_exps.weight"].type, tensors["blk.0.attn_q.weight"].type) == ("MXFP4", "Q8_0")
