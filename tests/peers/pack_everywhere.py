"""Packs a small model of each architecture, and prints what is amiss once transformers has loaded it.

python -m tests.peers.pack_everywhere FOLDER SCHEME[,RULE...][+SCHEME...] [MODEL_TYPE...], in the torch environment.
A type may end in ":untied", or in a width such as ":128".
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import torch

from tests.peers.packed_loading import dead_patterns, load_unpacked, weights_that_differ, weightsmith
from tools import small_models


def outcome(model, source: Path, recipe: str) -> dict:
    scheme, *rules = recipe.split(",")
    result = source.with_name(f"{source.name}-packed")
    options = [word for rule in rules for word in (("--tensor-type", rule) if "=" in rule else (rule,))]
    done = weightsmith("quantize", source, scheme, *options, "-o", result)
    found = {"status": done["status"], "notices": done["notices"], "errors": done["errors"] + done["questions"]}
    if done["status"] != "done":
        return found
    try:
        loaded, faults = load_unpacked(type(model), result)
        faults |= {"dead": dead_patterns(loaded, result), "differ": weights_that_differ(loaded, result)}
    except Exception as error:
        faults = {"raised": [repr(error)[:300]]}
    for folder in source.parent.glob(f"{result.name}*"):
        shutil.rmtree(folder)
    return found | {"faults": {kind: names[:4] for kind, names in faults.items() if names}}


def saved_model(folder: Path, name: str):
    kind, _, variant = name.partition(":")
    model = small_models.tied_model(kind)
    if variant:
        settings = model.config.to_dict() | {small_models.TIE: False}
        text = settings.get("text_config", settings)
        text[small_models.TIE] = False
        if variant.isdigit():
            text |= {"hidden_size": int(variant), "moe_intermediate_size": int(variant), "head_dim": 32}
        model = type(model)(type(model.config).from_dict(settings))
    model.to(torch.bfloat16).save_pretrained(folder)
    return type(model).from_pretrained(folder)


def main(folder: Path, recipes: list[str], kinds: list[str]) -> None:
    for kind in kinds or sorted(small_models.classes()):
        model = None
        with contextlib.suppress(Exception):
            model = saved_model(folder / kind, kind)
        for recipe in recipes if model else ():
            print(json.dumps({"kind": kind, "recipe": recipe} | outcome(model, folder / kind, recipe)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2].split("+"), sys.argv[3:])
