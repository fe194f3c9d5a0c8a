"""Runs in the torch environment: gives a small quantized model of each multimodal architecture its towers back.

Prints, for each model type, what is wrong with the result as transformers and compressed-tensors read it.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import torch
from compressed_tensors.utils.match import is_match
from safetensors.torch import load_file, save_file

from tools import meta_models as meta
from tools.small_models import MOST_PARAMETERS, small_configs

COMPUTED = ("num_batches_tracked", "inv_freq")
WEIGHTS = {"num_bits": 8, "type": "float", "strategy": "tensor", "symmetric": True}
QUANTIZATION = {
    "quant_method": "compressed-tensors",
    "format": "float-quantized",
    "quantization_status": "compressed",
    "config_groups": {"group_0": {"targets": ["Linear"], "weights": WEIGHTS}},
}


def small_model(kind: str, class_name: str):
    for config in small_configs(kind):
        try:
            model = meta.build(class_name, config)
        except Exception:
            continue
        if model.num_parameters() < MOST_PARAMETERS:
            model.config.architectures = [class_name]
            return model
    return None


def write(folder: Path, config: dict, tensors: dict) -> Path:
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def faults_of(model, folder: Path) -> list[str]:
    stored = meta.stored_tensors(model)
    tensors = {name: torch.ones(each.shape, dtype=each.dtype) for name, each in meta.as_saved(model, stored).items()}
    config = json.loads(model.config.to_json_string())
    source = write(folder / "source", config, tensors)

    towers = meta.modules_outside_decoder(model)
    lost = {name for tower in towers for name in meta.as_saved(model, meta.within(stored, tower))}
    rest = {name: each for name, each in tensors.items() if name not in lost}
    matrices = [name for name, each in rest.items() if ".0." in name and name.endswith(".weight") and each.ndim == 2]
    packed = max(matrices, key=lambda name: "att" in name.lower())
    rest |= {packed: rest[packed].to(torch.float8_e4m3fn), f"{packed}_scale": torch.ones(1)}
    damaged = write(folder / "damaged", config | {"quantization_config": QUANTIZATION}, rest)

    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "weightsmith-cli"
    done = subprocess.run(
        [program, "repair", damaged, "--reference", source, "-o", folder / "out"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        return [(done.stdout + done.stderr)[-600:]]
    ignored = json.loads((folder / "out/config.json").read_text())["quantization_config"].get("ignore", [])
    absent = tensors.keys() - load_file(folder / "out/model.safetensors").keys()
    return [name for name in sorted(absent) if not name.endswith(COMPUTED)] + [
        f"{path} is not ignored"
        for path, module in model.named_modules()
        if type(module) is torch.nn.Linear
        and any(meta.is_within(path, tower) for tower in towers)
        and not is_match(path, module, ignored)
    ]


outcomes = {}
for kind, classes in meta.architectures(meta.MULTIMODAL_TABLES).items():
    try:
        small = small_model(kind, classes[0])
    except Exception:
        continue
    if small is not None and small.config.model_type == kind:
        with tempfile.TemporaryDirectory() as name:
            outcomes[kind] = faults_of(small, Path(name))[:3]
print(json.dumps(outcomes))
