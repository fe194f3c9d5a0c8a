"""Saves a small random model of each architecture that converts, with what transformers predicts for it.

python -m tests.peers.saved_models FOLDER [NAME...]
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

from tests.peers import small_tokenizers
from tests.peers.saved_designs import DESIGNS, PROMPT, Design

_PROCESSOR = {"image_mean": [0.48, 0.45, 0.4], "image_std": [0.26, 0.27, 0.28]}
_TOKENIZERS = {
    "bytes": small_tokenizers.byte_level,
    "pieces": small_tokenizers.sentence_piece,
    "pieces without space": lambda folder: small_tokenizers.sentence_piece(folder, adds_space=False),
    "fallback": small_tokenizers.byte_fallback,
}


def _randomise(model: torch.nn.Module) -> None:
    """Each matrix keeps the size of its input, and no two values of a vector are alike, so all show in the logits."""
    for name, values in model.state_dict().items():
        noise = torch.randn(values.shape, generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))
        if name.endswith(("_min", "_max")):
            values.copy_((noise.abs() + 3) * (-1 if name.endswith("_min") else 1))
        elif values.ndim < 2 or name.endswith("bias"):
            values.add_(0.3 * noise)
        else:
            values.copy_(noise * (values[0].numel() if values.ndim > 3 else values.shape[-1]) ** -0.5)


def _add_mtp(folder: Path, design: Design) -> None:
    """transformers neither builds nor saves the layer that predicts further tokens, but published models have it."""
    tensors = load_file(folder / "model.safetensors")
    text = design.config.get("text_config", design.config)
    count, width = text["num_hidden_layers"], text["hidden_size"]
    layer, *outer = design.mtp.format(count).split()
    for name in list(tensors):
        if "visual" not in name and (tail := name.partition(f"layers.{count - 1}.")[2]):
            tensors[f"{layer}.{tail}"] = tensors[name].flip(0).contiguous()
    tensors[f"{outer[0]}.weight"] = torch.randn(width, 2 * width)
    tensors |= {f"{name}.weight": torch.randn(width) for name in outer[1:]}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def save(folder: Path, design: Design) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(**json.loads(json.dumps(design.config)))
    auto = transformers.AutoModelForImageTextToText if design.sees else transformers.AutoModelForCausalLM
    model = auto.from_config(config, attn_implementation="eager").eval()
    _randomise(model)
    _TOKENIZERS[design.tokenizer](folder)
    model.save_pretrained(folder)
    if design.sees:
        (folder / "preprocessor_config.json").write_text(json.dumps(_PROCESSOR | design.processor))
    if design.mtp:
        _add_mtp(folder, design)
    logits = model(input_ids=torch.tensor([small_tokenizers.encode(folder, PROMPT)])).logits[0, -1]
    np.save(folder.parent / f"{folder.name}.npy", logits.numpy())


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    with torch.no_grad():
        for wanted in sys.argv[2:] or DESIGNS:
            save(Path(sys.argv[1]) / wanted, DESIGNS[wanted])
