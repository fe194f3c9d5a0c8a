"""Runs in the torch environment: gives each small tied model a head with --speak, and has transformers load it.

Prints the outcome for each model type of one share of them.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file

from tools.small_models import classes, fault_in_untied, save_tied, tied_model


def outcome_of(kind: str, folder: Path) -> str:
    try:
        model = tied_model(kind)
        shared = model.get_output_embeddings().weight
        if shared is not model.get_input_embeddings().weight:
            return "never tied"
        save_tied(model, folder / "tied")
    except Exception:
        return "not built"
    head = torch.randn_like(shared) / 8
    save_file({"lm_head.weight": head}, folder / "head.safetensors")
    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "weightsmith-cli"
    command = [program, "cast", folder / "head.safetensors", folder / "tied", "--speak", "-o", folder / "spoken"]
    code = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode
    if code != 0:
        return {2: "refused", 3: "asked"}.get(code, f"exit code {code}")
    return fault_in_untied(model, folder / "spoken", head) or "loads"


share, shares = map(int, sys.argv[1:])
outcomes = {}
for kind in sorted(classes())[share::shares]:
    with tempfile.TemporaryDirectory() as name:
        outcomes[kind] = outcome_of(kind, Path(name))
print(json.dumps(outcomes))
