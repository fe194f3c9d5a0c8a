"""What only older releases write: an order for the columns, and words that hold only whole fields."""

from pathlib import Path

import torch
from compressed_tensors.compressors import PackedQuantizationCompressor
from compressed_tensors.quantization import QuantizationArgs
from compressed_tensors.quantization.utils import calculate_qparams

from tests.peers.packers.common import save, weights


def write(out: Path) -> None:
    for title, bits, symmetric, order in (
        ("INT4-g_idx", 4, True, "group"),
        ("INT4-g_idx-asymmetric", 4, False, "group"),
        ("INT3-whole-fields", 3, False, None),
    ):
        arguments = QuantizationArgs(num_bits=bits, group_size=32, symmetric=symmetric, actorder=order)
        weight = weights(44, 128)
        groups = (torch.randperm(128) if order else torch.arange(128)).int() // 32
        grouped = weight[:, groups.argsort()].unflatten(1, (-1, 32))
        scale, zero = calculate_qparams(grouped.amin(2), grouped.amax(2), arguments)
        compressor = PackedQuantizationCompressor()
        parts = {"weight_scale": scale} | ({"weight_g_idx": groups} if order else {})
        parts |= compressor.compress_weight(weight, scale, arguments, zero, groups if order else None)
        group = {"targets": ["Linear"], "weights": arguments.model_dump(mode="json")}
        config = {"quant_method": "compressed-tensors", "format": "pack-quantized", "config_groups": {"g": group}}
        stored = {f"up.{name}": part for name, part in parts.items()}
        values = compressor.decompress_weight(dict(parts), arguments)
        save(out / title, {"quantization_config": config}, stored, {"up.weight": values})
