"""What transformers and compressed-tensors make of a folder that we packed. This runs in the torch environment."""

import json
import os
import subprocess
from pathlib import Path

import torch
from compressed_tensors.utils.match import is_match
from safetensors.torch import load_file


def weightsmith(*arguments) -> dict:
    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "weightsmith-cli"
    done = subprocess.run([program, *map(str, arguments), "--json"], capture_output=True, text=True, check=False)
    return json.loads(done.stdout)


def load_unpacked(model_class, folder: Path):
    """The model as it runs, and what could not be loaded."""
    model, report = model_class.from_pretrained(folder, output_loading_info=True)
    if quantizer := getattr(model, "hf_quantizer", None):
        quantizer.compressor.decompress_model(model)
    return model, {kind: sorted(map(str, names)) for kind, names in report.items() if names}


def dead_patterns(model, folder: Path) -> list[str]:
    settings = json.loads((folder / "config.json").read_text())["quantization_config"]
    patterns = settings["ignore"] + [each for group in settings["config_groups"].values() for each in group["targets"]]
    modules = list(model.named_modules())
    return [each for each in patterns if not any(is_match(name, module, each) for name, module in modules)]


def weights_that_differ(model, folder: Path) -> list[str]:
    """From our own decoding of a BF16 model's folder, which transformers loads as a plain model."""
    decoded = folder.with_name(f"{folder.name}-decoded")
    weightsmith("export", folder, "--type", "BF16", "-o", decoded)
    theirs = model.state_dict()
    plain, report = type(model).from_pretrained(decoded, output_loading_info=True)
    ours = plain.state_dict()
    # Llama 4 has its experts one by one only in a packed model.
    if report["missing_keys"]:
        ours = load_file(decoded / "model.safetensors")
    return [
        name for name, values in ours.items() if not torch.equal(theirs.get(name, torch.empty(0)).to(values), values)
    ]
