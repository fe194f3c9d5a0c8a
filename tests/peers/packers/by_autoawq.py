from pathlib import Path

import torch

from tests.peers.packers.common import save, skip_initializers


def write(out: Path) -> None:
    skip_initializers("awq")
    from awq.modules.linear.gemm import WQLinear_GEMM
    from awq.utils.packing_utils import dequantize_gemm

    scales = (0.01 + 0.02 * torch.rand(4, 64)).half().float()
    zeros = torch.randint(16, scales.shape).float()
    linear = torch.nn.Linear(128, 64, bias=False)
    linear.weight.copy_(((torch.randint(16, (4, 32, 64)) - zeros[:, None]) * scales[:, None]).flatten(0, 1).T)
    layer = WQLinear_GEMM.from_linear(linear, 4, 32, scales=scales, zeros=zeros)
    config = {"quant_method": "awq", "bits": 4, "group_size": 32, "zero_point": True, "version": "gemm"}
    values = dequantize_gemm(layer.qweight, layer.qzeros, layer.scales, 4, 32).T
    save(out / "AWQ4-gemm", {"quantization_config": config}, layer.state_dict(prefix="up."), {"up.weight": values})
