"""Runs in the torch environment: mlx-lm makes adapters for the saved designs, and fuses them."""

import json
import shutil
import sys
from pathlib import Path

import torch  # noqa: F401 (it needs a newer libstdc++ than the one that MLX would load first)

# isort: split
import mlx.core as mx
from mlx.utils import tree_flatten, tree_unflatten
from mlx_lm.tuner.utils import linear_to_lora_layers
from mlx_lm.utils import load_model

from tests.peers.adapter_cases import MLX_CASES, Case


def make(base: Path, folder: Path, case: Case) -> None:
    mx.random.seed(0)
    settings = json.loads((base / "config.json").read_text())
    # mlx-lm reads the settings of transformers 4, and GPT-2's tensors under the names of its published file.
    shutil.copytree(base, folder / "merged")
    weights = {
        name.removeprefix("transformer."): each for name, each in mx.load(str(base / "model.safetensors")).items()
    }
    mx.save_safetensors(str(folder / "merged" / "model.safetensors"), weights)
    older = {"rope_theta": 300.0, "num_experts": settings.get("num_local_experts"), "rope_scaling": None}
    model, _ = load_model(folder / "merged", model_config=older)
    model.freeze()
    embeddings = {name for name, _ in model.named_modules() if name.endswith(("embed_tokens", "lm_head"))}
    parameters = {"rank": 4, "scale": 2.5, "dropout": 0.0}
    is_dora = case.config["fine_tune_type"] == "dora"
    linear_to_lora_layers(model, 2, parameters, use_dora=is_dora)
    linear_to_lora_layers(model, 2, parameters | {"keys": embeddings}, use_dora=is_dora)
    tuned = [
        (name, value + 0.03 * mx.random.normal(value.shape))
        for name, value in tree_flatten(model.trainable_parameters())
    ]
    model.update(tree_unflatten(tuned))

    (folder / "adapter").mkdir(parents=True)
    for name in ("adapters.safetensors", "0000100_adapters.safetensors"):
        mx.save_safetensors(str(folder / "adapter" / name), dict(tuned))
    config = case.config | {"model": str(base), "num_layers": 2, "lora_parameters": parameters, "iters": 100}
    (folder / "adapter" / "adapter_config.json").write_text(json.dumps(config))

    model.update_modules(
        tree_unflatten([(name, each.fuse()) for name, each in model.named_modules() if hasattr(each, "fuse")])
    )
    fused = dict(tree_flatten(model.parameters()))
    mx.save_safetensors(str(folder / "merged" / "model.safetensors"), fused, metadata={"format": "mlx"})


for wanted, described in MLX_CASES.items():
    make(Path(sys.argv[1]) / described.design, Path(sys.argv[2]) / wanted, described)
