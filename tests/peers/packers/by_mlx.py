from pathlib import Path

import mlx.core as mx
import numpy as np
import torch

from tests.peers.packers.common import save, weights


def write(out: Path) -> None:
    modes = [(f"MLX{bits}", "affine", bits, 64) for bits in (2, 3, 4, 5, 6, 8)]
    for scheme, mode, bits, size in [
        *modes,
        ("MXFP4", "mxfp4", 4, 32),
        ("NVFP4", "nvfp4", 4, 16),
        ("MXFP8", "mxfp8", 8, 32),
    ]:
        settings = {"group_size": size, "bits": bits, "mode": mode}
        stored, values = {}, {}
        for module, shape in (("up", (24, 128)), ("experts.up", (3, 8, 192))):
            parts = mx.quantize(mx.array(weights(*shape).numpy()), **settings)
            for name, part in zip(("weight", "scales", "biases"), parts, strict=False):
                stored[f"{module}.{name}"] = torch.from_numpy(np.array(part))
            values[f"{module}.weight"] = torch.from_numpy(np.array(mx.dequantize(*parts, **settings, dtype=mx.float32)))
        save(out / f"{scheme}-{mode}", {"quantization": settings}, stored, values)
