"""Write what a checkpoint of each architecture holds, as one JSON file each: python -m tests.peers.census_models FOLDER

This runs in the torch environment. It knows the decoder from what lies outside it, and nothing of families.
"""

import contextlib
import json
import sys
from pathlib import Path

import transformers
from transformers.models.auto import modeling_auto

from tools import meta_models as meta

# Prefixes under which towers and whole models have been found in published checkpoints.
PREFIXES = ["base_model.model.", "_orig_mod.", "module.", "model.language_model.", "language_model.", "wrapper."]


def describe(model, is_multimodal):
    stored = meta.stored_tensors(model)
    saved = meta.as_saved(model, stored)
    modules = meta.modules_outside_decoder(model) if is_multimodal else []
    parts = {path: sorted(meta.as_saved(model, meta.within(stored, path))) for path in modules}
    loads = meta.loader_of(model)
    model.config.architectures = [type(model).__name__]
    first = next((names for names in parts.values() if len(names) > 1), [])
    return {
        "config": json.loads(model.config.to_json_string()),
        "tensors": {name: [list(tensor.shape), tensor.is_floating_point()] for name, tensor in saved.items()},
        "parts": parts,
        "moved": first,
        "loads_under": {
            prefix: all(loads(prefix + name.removeprefix("model.")) for name in first) for prefix in PREFIXES
        },
    }


def main(folder):
    multimodal = meta.architectures(meta.MULTIMODAL_TABLES)
    for kind, classes in meta.architectures(
        [*meta.MULTIMODAL_TABLES, modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES]
    ).items():
        for name in classes:
            model = None
            with contextlib.suppress(Exception):
                model = meta.build(name, transformers.AutoConfig.for_model(kind))
            if model is not None:
                has_towers = name in multimodal.get(kind, ())
                Path(folder, f"{kind}-{name}.json").write_text(json.dumps(describe(model, has_towers)))


if __name__ == "__main__":
    main(sys.argv[1])
