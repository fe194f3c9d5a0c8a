"""ModelOpt's tensors, under the names that its exporter gives them."""

import json
from pathlib import Path

import torch

from tests.peers.packers.common import save, skip_initializers, weights


def write(out: Path) -> None:
    quantization = "modelopt.torch.quantization"
    skip_initializers("modelopt.torch", quantization, f"{quantization}.backends", f"{quantization}.qtensor")
    from modelopt.torch.quantization.qtensor.fp8_tensor import FP8QTensor
    from modelopt.torch.quantization.qtensor.mxfp8_tensor import MXFP8QTensor
    from modelopt.torch.quantization.qtensor.nvfp4_tensor import NVFP4QTensor

    def save_as(algorithm: str, codes, scales: dict, **arguments) -> None:
        folder = out / f"{algorithm}-{algorithm}"
        stored = {"up.weight": codes._quantized_data, **scales}
        save(folder, {}, stored, {"up.weight": codes.dequantize(torch.float32, **arguments)})
        (folder / "hf_quant_config.json").write_text(json.dumps({"quantization": {"quant_algo": algorithm}}))

    codes, scale, second = NVFP4QTensor.quantize(weights(24, 128), 16)
    scales = {"up.weight_scale": scale, "up.weight_scale_2": second}
    save_as("NVFP4", codes, scales, scale=scale, double_scale=second, block_sizes={-1: 16})
    for algorithm, kind in (("FP8", FP8QTensor), ("MXFP8", MXFP8QTensor)):
        codes, scale = kind.quantize(weights(24, 128))
        save_as(algorithm, codes, {"up.weight_scale": scale}, scale=scale)
