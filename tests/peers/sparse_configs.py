"""Takes every setting out of some folders' configs that transformers would fill in as it is.

python -m tests.peers.sparse_configs FOLDER...
"""

import copy
import json
import sys
from pathlib import Path

import transformers


def _as_loaded(config: dict) -> dict | None:
    try:
        return transformers.AutoConfig.for_model(**copy.deepcopy(config)).to_dict()
    except Exception:
        return None


def thin_out(config: dict) -> dict:
    whole = _as_loaded(config)
    assert whole
    for section in (config, config.get("text_config") or {}, config.get("vision_config") or {}):
        for key in [
            key for key in section if key != "model_type" and not key.endswith(("_token_id", "tie_word_embeddings"))
        ]:
            value = section.pop(key)
            if _as_loaded(config) != whole:
                section[key] = value
    return config


if __name__ == "__main__":
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    for folder in sys.argv[1:]:
        path = Path(folder) / "config.json"
        path.write_text(json.dumps(thin_out(json.loads(path.read_text()))))
