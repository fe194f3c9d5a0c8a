import sys
from pathlib import Path

import torch

from tests.peers.packers.common import save, skip_initializers


def write(out: Path) -> None:
    skip_initializers("gptqmodel", "gptqmodel.models")
    sys.modules["gptqmodel"].DEBUG_ON = False
    from gptqmodel.nn_modules.qlinear.torch import TorchLinear
    from gptqmodel.quantization import QuantizeConfig
    from gptqmodel.utils.model import convert_gptq_v2_to_v1_format_module

    for bits, size, is_ordered in ((2, 32, False), (3, 32, True), (4, 32, True), (4, -1, False), (8, 64, False)):
        width = size if size > 0 else 128
        groups = (torch.randperm(128) if is_ordered else torch.arange(128)).int() // width
        scales = (0.01 + 0.02 * torch.rand(64, 128 // width)).half().float()
        zeros = torch.randint(1, 2**bits, scales.shape).float()
        linear = torch.nn.Linear(128, 64, bias=False)
        linear.weight.copy_((torch.randint(2**bits, (64, 128)) - zeros[:, groups]) * scales[:, groups])
        layer = TorchLinear(bits, size, sym=False, desc_act=is_ordered, in_features=128, out_features=64)
        layer.pack_original(linear, scales, zeros, groups)
        values = {"up.weight": layer.dequantize_weight().T}
        for layout in ("gptq_v2", "gptq"):
            if layout == "gptq":
                convert_gptq_v2_to_v1_format_module(layer, QuantizeConfig(bits=bits))
            config = {"quant_method": "gptq", "bits": bits, "group_size": size, "desc_act": is_ordered}
            config["checkpoint_format"] = layout
            save(
                out / f"GPTQ{bits}-{width}-{layout}",
                {"quantization_config": config},
                layer.state_dict(prefix="up."),
                values,
            )
