"""Print, for each SmolVLM folder, how much transformers could not load and a hash of its logits for a picture.

This runs in the torch environment.
"""

import hashlib
import json
import sys

import torch
from transformers import AutoModelForImageTextToText


def outcome(folder: str) -> dict:
    model, report = AutoModelForImageTextToText.from_pretrained(folder, output_loading_info=True, dtype=torch.float32)
    torch.manual_seed(0)
    side = 128
    places = (side // model.config.vision_config.patch_size // model.config.scale_factor) ** 2
    tokens = torch.tensor([[1, *[model.config.image_token_id] * places, 500, 600]])
    with torch.no_grad():
        logits = model(input_ids=tokens, pixel_values=torch.randn(1, 1, 3, side, side)).logits
    return {"unloaded": sum(map(len, report.values())), "logits": hashlib.sha256(logits.numpy().tobytes()).hexdigest()}


if __name__ == "__main__":
    print(json.dumps([outcome(folder) for folder in sys.argv[1:]]))
