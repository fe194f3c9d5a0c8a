"""A tiny Llama in each format, through the same calls as llm-compressor makes."""

import json
from pathlib import Path

import torch
from compressed_tensors import ModelCompressor
from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config, preset_name_to_scheme
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from transformers import LlamaConfig, LlamaForCausalLM

from tests.peers.packers.common import save, weights


def integers(bits: int, strategy: str = "group", symmetric: bool = True) -> dict:
    size = {"group_size": 32} if strategy == "group" else {}
    arguments = {"num_bits": bits, "type": "int", "strategy": strategy, "symmetric": symmetric, **size}
    return {"group_0": {"targets": ["Linear"], "weights": arguments}}


PRESETS = {"NVFP4": "NVFP4", "NVFP4A16": "NVFP4", "MXFP4": "MXFP4", "MXFP8": "MXFP8", "FP8": "FP8"}
PRESETS |= {"FP8_DYNAMIC": "FP8", "FP8_BLOCK": "FP8", "W8A8": "INT8", "W4A8": "INT4"}
RECIPES = {f"{scheme}-{name}": {"group_0": preset_name_to_scheme(name, ["Linear"])} for name, scheme in PRESETS.items()}
RECIPES |= {f"INT{bits}-symmetric": integers(bits) for bits in (2, 3, 4, 8)}
RECIPES |= {f"INT{bits}-asymmetric": integers(bits, symmetric=False) for bits in (3, 4, 5, 8)}
RECIPES |= {f"INT4-{strategy}": integers(4, strategy, symmetric=False) for strategy in ("channel", "tensor")}
RECIPES["NVFP4+FP8-mixed"] = {
    "group_0": preset_name_to_scheme("NVFP4A16", ["Linear"]),
    "group_1": preset_name_to_scheme("FP8_DYNAMIC", ["re:.*self_attn.*_proj"]),
}
STACKED = ("NVFP4-NVFP4", "FP8-FP8", "FP8-FP8_BLOCK", "INT4-asymmetric", "INT4-channel")


def calibrate(module: torch.nn.Module, peak: torch.Tensor) -> None:
    """`peak` is the largest magnitude among the modules that a runtime fuses with this one."""
    arguments = module.quantization_scheme.weights
    rows, columns = module.weight.shape
    height, width = {"tensor": (rows, columns), "channel": (1, columns), "block": arguments.block_structure}.get(
        arguments.strategy, (1, arguments.group_size)
    )
    padded = torch.nn.functional.pad(module.weight, (0, -columns % width, 0, -rows % height))
    blocks = padded.unflatten(1, (-1, width)).unflatten(0, (-1, height))
    outer = None
    if hasattr(module, "weight_global_scale"):
        outer = module.weight_global_scale.copy_(generate_gparam(-peak, peak))
    scale, zero = calculate_qparams(blocks.amin((1, 3)), blocks.amax((1, 3)), arguments, outer)
    module.weight_scale.copy_(scale.reshape(module.weight_scale.shape))
    if hasattr(module, "weight_zero_point"):
        module.weight_zero_point.copy_(zero.reshape(module.weight_zero_point.shape))
    for name, parameter in module.named_parameters():
        if name.startswith("input_"):
            parameter.fill_(1)


def as_experts(tensors: dict) -> dict:
    """Two experts made of gate and up, stacked part by part as MoEExpertPacker of release 0.21 does it."""
    stacks = {}
    for name, gate in tensors.items():
        if ".gate_proj." in name:
            up = tensors[name.replace("gate_proj", "up_proj")]
            halves = [torch.stack([gate, up]), torch.stack([up, gate])]
            stacks[name.replace("gate_proj", "experts.gate_up_proj")] = torch.cat(halves, dim=1)
    return stacks


def write(out: Path) -> None:
    sizes = {"hidden_size": 128, "intermediate_size": 384, "num_hidden_layers": 1, "num_attention_heads": 4}
    for title, groups in RECIPES.items():
        model = LlamaForCausalLM(LlamaConfig(vocab_size=64, num_key_value_heads=1, **sizes))
        apply_quantization_config(model, QuantizationConfig(config_groups=groups, ignore=["lm_head"]))
        modules = {name: module for name, module in model.named_modules() if hasattr(module, "weight_scale")}
        for module in modules.values():
            module.weight.copy_(weights(*module.weight.shape))
        for name, module in modules.items():
            siblings = [other for path, other in modules.items() if path.split(".")[-2] == name.split(".")[-2]]
            calibrate(module, max(other.weight.abs().max() for other in siblings))
        compressor = ModelCompressor.from_pretrained_model(model)
        compressor.compress_model(model)
        stored = {name: tensor.clone() for name, tensor in model.state_dict().items()}
        model.config.save_pretrained(out / title)
        compressor.update_config(out / title)
        compressor.decompress_model(model)
        values = {f"{name}.weight": module.weight for name, module in modules.items()}
        save(out / title, None, stored, values)
        if title in STACKED:
            recipe = json.loads((out / title / "config.json").read_text())["quantization_config"] | {"ignore": []}
            save(out / f"{title}-stacked", {"quantization_config": recipe}, as_experts(stored), as_experts(values))
