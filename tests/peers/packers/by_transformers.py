from pathlib import Path
from types import SimpleNamespace

import torch
from transformers import FineGrainedFP8Config
from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

from tests.peers.packers.common import save, weights


def write(out: Path) -> None:
    for scale_format in ("float", "ue8m0"):
        config = FineGrainedFP8Config(weight_block_size=(32, 64), scale_fmt=scale_format)
        quantizer = SimpleNamespace(quantization_config=config)
        plain = {"up.weight": weights(96, 128), "experts.down_proj": weights(3, 64, 192)}
        stored = Fp8Quantize(quantizer).convert(plain)
        decode = Fp8Dequantize(quantizer)._dequantize_one
        values = {name: decode(stored[name], stored[f"{name}_scale_inv"], torch.float32) for name in plain}
        save(out / f"FP8-{scale_format}", {"quantization_config": config.to_dict()}, stored, values)

    # DeepSeek-V4 calls its scales ".scale", and has its experts in FP4, of which any bytes are valid codes.
    config = FineGrainedFP8Config(weight_block_size=(32, 64), scale_fmt="ue8m0")
    quantizer = SimpleNamespace(quantization_config=config)
    codes = {"up": Fp8Quantize(quantizer).convert({"up.weight": weights(96, 128)})["up.weight"]}
    codes["ffn.experts.0.w1"] = torch.randint(-128, 128, (24, 64), dtype=torch.int8)
    stored, values = {}, {}
    for (module, weight), blocks in zip(codes.items(), ((3, 2), (24, 4)), strict=True):
        scale = torch.randint(115, 130, blocks, dtype=torch.uint8).view(torch.float8_e8m0fnu)
        stored |= {f"{module}.weight": weight, f"{module}.scale": scale}
        values[f"{module}.weight"] = Fp8Dequantize(quantizer)._dequantize_one(weight, scale, torch.float32)
    save(out / "FP8+MXFP4-deepseek", {"expert_dtype": "fp4", "quantization_config": config.to_dict()}, stored, values)

    # Its MXFP4 encoder needs a GPU, and any bytes are valid codes.
    name = "model.layers.0.mlp.experts.gate_up_proj"
    blocks = torch.randint(256, (3, 40, 4, 16), dtype=torch.uint8)
    scales = torch.randint(115, 130, (3, 40, 4), dtype=torch.uint8)
    save(
        out / "MXFP4-gpt-oss",
        {"quantization_config": {"quant_method": "mxfp4"}},
        {f"{name}_blocks": blocks, f"{name}_scales": scales},
        {name: convert_moe_packed_tensors(blocks, scales, dtype=torch.float32)},
    )
