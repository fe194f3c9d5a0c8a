from pathlib import Path

import bitsandbytes as bnb
import torch
from transformers import BitsAndBytesConfig

from tests.peers.packers.common import save, weights


def save_layer(folder: Path, config: BitsAndBytesConfig, layer: torch.nn.Module, values: torch.Tensor) -> None:
    save(folder, {"quantization_config": config.to_dict()}, layer.state_dict(prefix="up."), {"up.weight": values})


def write(out: Path) -> None:
    for title, kind, nested, storage in (
        ("NF4-plain", "nf4", False, torch.uint8),
        ("NF4-nested", "nf4", True, torch.uint8),
        ("NF4-as-bfloat16", "nf4", False, torch.bfloat16),
        ("FP4-nested", "fp4", True, torch.uint8),
    ):
        layer = bnb.nn.Linear4bit(200, 96, False, compress_statistics=nested, quant_type=kind, quant_storage=storage)
        layer.weight.data = weights(96, 200)
        layer.to("cpu")
        config = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type=kind, bnb_4bit_use_double_quant=nested)
        save_layer(
            out / title, config, layer, bnb.functional.dequantize_4bit(layer.weight.data, layer.weight.quant_state)
        )

    layer = bnb.nn.Linear8bitLt(200, 96, False, has_fp16_weights=False)
    layer.weight.data = weights(96, 200)
    layer.to("cpu")
    values = bnb.functional.int8_vectorwise_dequant(layer.weight.data, layer.weight.SCB)
    save_layer(out / "INT8-rows", BitsAndBytesConfig(load_in_8bit=True), layer, values)
