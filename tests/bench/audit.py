"""The audit's jobs, and their inputs: checkpoints in the compressed-tensors layout."""

import json
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tests.bench import measure
from tests.bench.report import Result

SHARDS = 100
PROJECTIONS = ("gate_proj", "up_proj", "down_proj")


def _write_config(folder: Path, layers: int, form: str, weights: dict) -> None:
    group = {"targets": ["Linear"], "input_activations": None, "weights": weights}
    recipe = {"quant_method": "compressed-tensors", "format": form, "quantization_status": "compressed"}
    recipe |= {"config_groups": {"group_0": group}, "ignore": ["lm_head", "re:.*mlp.gate$", "re:.*embed_tokens"]}
    config = {"model_type": "qwen3_moe", "num_hidden_layers": layers, "quantization_config": recipe}
    (folder / "config.json").write_text(json.dumps(config))


def _many_tensors(folder: Path, count: int) -> Path:
    """About `count` NVFP4 tensors. The data is holes, as a header audit reads none."""
    if (folder / "config.json").exists():
        return folder
    folder.mkdir(exist_ok=True)
    parts = (("weight_packed", "U8", [768, 1024], 768 * 1024), ("weight_scale", "F8_E4M3", [768, 128], 768 * 128))
    shard_of = {}
    for layer in range(SHARDS):
        tensors = [(f"model.layers.{layer}.mlp.gate.weight", "BF16", [128, 2048], 128 * 4096)]
        tensors += [("model.embed_tokens.weight", "BF16", [8, 2048], 8 * 4096)] * (layer == 0)
        for expert in range(round(count / SHARDS / 9)):
            for projection in PROJECTIONS:
                module = f"model.layers.{layer}.mlp.experts.{expert}.{projection}"
                tensors += [(f"{module}.{name}", *rest) for name, *rest in parts]  # type: ignore[misc]
                tensors.append((f"{module}.weight_global_scale", "F32", [1], 4))
        header, end = {}, 0
        shard = f"model-{layer + 1:05}-of-{SHARDS:05}.safetensors"
        for name, dtype, shape, size in tensors:
            header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]}
            shard_of[name] = shard
            end += size
        text = json.dumps(header, separators=(",", ":")).encode()
        with open(folder / shard, "wb") as file:
            file.write(struct.pack("<Q", len(text)) + text)
            file.truncate(8 + len(text) + end)
    index = {"metadata": {}, "weight_map": shard_of}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2, sort_keys=True))
    weights = {"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16, "symmetric": True}
    _write_config(folder, SHARDS, "nvfp4-pack-quantized", weights)
    return folder


def _in_int4(values: np.ndarray, group: int) -> dict[str, np.ndarray]:
    groups = values.astype(np.float32).reshape(len(values), -1, group)
    scales = (np.abs(groups).max(axis=-1) / 7).astype(ml_dtypes.bfloat16)
    codes = np.rint(groups / scales.astype(np.float32)[..., None] + 8).clip(0, 15).astype(np.uint8)
    codes = codes.reshape(values.shape)
    packed = (codes[:, ::2] | codes[:, 1::2] << 4).view(np.int32)
    return {"weight_packed": packed, "weight_scale": scales, "weight_shape": np.array(values.shape)}


def _source_and_quantization(source: Path, quantized: Path) -> None:
    """0.9 billion weights in BF16, and the same with the layers in 4-bit integers."""
    if (quantized / "config.json").exists():
        return
    layers, group = 16, 128
    random = np.random.default_rng(2)
    up = (random.standard_normal((8192, 2048), np.float32) * 0.02).astype(ml_dtypes.bfloat16)
    matrices = {"gate_proj": up, "up_proj": up, "down_proj": up.reshape(2048, -1)}
    plain = {f"model.layers.{layer}.mlp.gate.weight": up[:8] for layer in range(layers)}
    plain["model.embed_tokens.weight"] = np.tile(up, (6, 1))
    whole, packed = dict(plain), dict(plain)
    for projection, values in matrices.items():
        parts = _in_int4(values, group)
        for layer in range(layers):
            whole[f"model.layers.{layer}.mlp.{projection}.weight"] = values
            packed |= {f"model.layers.{layer}.mlp.{projection}.{name}": part for name, part in parts.items()}
    for folder, tensors in ((source, whole), (quantized, packed)):
        folder.mkdir(exist_ok=True)
        save_file(tensors, folder / "model.safetensors")
    weights = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": group, "symmetric": True}
    _write_config(quantized, layers, "pack-quantized", weights)


def results(program: Path, folder: Path, runs: int) -> list[Result]:
    large, small = _many_tensors(folder / "150k", 150_000), _many_tensors(folder / "75k", 75_000)
    source, quantized = folder / "source", folder / "int4"
    _source_and_quantization(source, quantized)
    files = [source / "model.safetensors", quantized / "model.safetensors"]
    check: list = [program, "audit", quantized, "--reference", source, "--strict"]

    whole, half = [], []
    for _ in range(runs):
        whole.append(measure.milliseconds([program, "audit", large, "--strict"]))
        half.append(measure.milliseconds([program, "audit", small, "--strict"]))
    found = [
        Result("audit: headers of 150,000 tensors", "ms", whole, 1000),
        Result("audit: the same", "ms", whole, 2.2, "75,000 tensors", half),
    ]
    for place, prepare in (("disk", measure.evict), ("page cache", measure.settle)):
        ours, peer = [], []
        for _ in range(runs):
            prepare(*files)
            ours.append(measure.milliseconds(check))
            prepare(*files)
            peer.append(measure.milliseconds(["cat", *files]))
        found.append(Result(f"audit: reference, from the {place}", "ms", ours, 1.5, "cat of both", peer))
    return found
