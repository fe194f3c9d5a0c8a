"""Folders of tiny models with real tokenizers, which are rebuilt from the vocabularies in llama.cpp's source."""

import json
import os
from collections.abc import Collection
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from tests.peers import ggml_reader
from tests.peers.programs import torch_python, write_outline
from tests.peers.splittings import CASES

_SMALL = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "head_dim": 8}
_SMALL |= {"num_key_value_heads": 1, "hidden_size_per_layer_input": 0, "query_pre_attn_scalar": 8}


def _vocabulary(name: str) -> dict:
    keys = ggml_reader.read(Path(os.environ["WEIGHTSMITH_LLAMA_SOURCE"]) / f"models/ggml-vocab-{name}.gguf").keys

    def items(key: str) -> list[bytes] | bytes:
        return keys.get(f"tokenizer.ggml.{key}", (b"",))[-1]

    return {
        "tokens": [token.decode() for token in items("tokens")],
        "merges": [merge.decode() for merge in items("merges")],
        "types": np.frombuffer(items("token_type"), np.int32).tolist(),
        "scores": np.frombuffer(items("scores"), np.float32).tolist(),
        "eos": int.from_bytes(items("eos_token_id"), "little"),
    }


def rebuild_tokenizers(root: Path, cases: Collection[str], is_tuned: bool) -> None:
    """Each case gets a folder of its name. A tuned one has some added tokens."""
    vocabularies = {name: _vocabulary(name) for name in {CASES[case].vocabulary for case in cases}}
    for name, found in vocabularies.items():
        (root / f"{name}.json").write_text(json.dumps(found))
    for case in cases:
        found = vocabularies[CASES[case].vocabulary]
        config = {"model_type": CASES[case].model_type, "vocab_size": len(found["tokens"]) + 8 * is_tuned}
        shapes = write_outline(
            root / case, _SMALL | config | {"tie_word_embeddings": True, "eos_token_id": found["eos"]}
        )
        save_file(
            {name: np.ones(shape, np.float16) for name, shape in shapes.items()}, root / case / "model.safetensors"
        )
    torch_python("tests.peers.real_tokenizers", root, "tuned" if is_tuned else "published", *cases)
