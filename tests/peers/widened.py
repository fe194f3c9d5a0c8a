"""SmolLM2 padded with zeros to a width that K and IQ types fit. It computes the same function."""

import json
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from tests.peers import hub

_WIDER = {576: 768, 192: 256}  # the hidden size, and that of the keys and values


def write(folder: Path, repository: str = hub.BASE) -> Path:
    source = hub.snapshot(repository)
    folder.mkdir(exist_ok=True)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(source / name, folder / name)
    config = json.loads((source / "config.json").read_text())
    # A mean square over the padded width is three quarters of the true one.
    share = config["hidden_size"] / _WIDER[config["hidden_size"]]
    config |= {"hidden_size": 768, "num_attention_heads": 12, "num_key_value_heads": 4}
    config["rms_norm_eps"] *= share
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {}
    for name, stored in load_file(source / "model.safetensors").items():
        values = stored.astype(np.float32) * np.float32(np.sqrt(share) if stored.ndim == 1 else 1)
        tensors[name] = np.pad(values, [(0, _WIDER.get(size, size) - size) for size in values.shape])
    save_file(tensors, folder / "model.safetensors")
    return folder
