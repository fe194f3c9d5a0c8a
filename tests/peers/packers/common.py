import importlib.util
import json
import sys
import types
from pathlib import Path

import torch
from safetensors.torch import save_file


def weights(*shape: int) -> torch.Tensor:
    """Noise whose size differs from row to row and from column to column, so that no two scales are alike."""
    return torch.randn(shape) * 0.02 * (1 + 3 * torch.rand(*shape[:-1], 1)) * (1 + 3 * torch.rand(shape[-1]))


def save(folder: Path, config: dict | None, stored: dict, values: dict) -> None:
    """Writes a checkpoint, and beside it what its library decodes it to."""
    folder.mkdir(parents=True, exist_ok=True)
    if config is not None:
        (folder / "config.json").write_text(json.dumps(config))
    for tensors, path in ((stored, folder / "model.safetensors"), (values, folder.with_suffix(".values"))):
        save_file(
            {name: tensor.detach().contiguous().clone() for name, tensor in tensors.items()}, path, {"format": "pt"}
        )


def skip_initializers(*packages: str) -> None:
    """Lets a package's modules be imported without its __init__.py, which would load every model that it supports."""
    for package in packages:
        top, *rest = package.split(".")
        roots = (
            sys.modules[top].__path__
            if top in sys.modules
            else importlib.util.find_spec(top).submodule_search_locations
        )
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = [str(Path(roots[0], *rest))]
