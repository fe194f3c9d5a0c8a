"""Converts a Hugging Face SmolLM2 or GPT-2 folder to an F32 GGUF, without the product.

python -m tests.peers.convert FOLDER OUTPUT.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (it teaches numpy, and so safetensors, about bfloat16)
import numpy as np
from safetensors.numpy import load_file

from tests.peers.writers import finish


def _config(folder: Path) -> dict:
    return json.loads((folder / "config.json").read_text())


def _interleave_halves(weights: np.ndarray, heads: int) -> np.ndarray:
    """Hugging Face rotates row j of a head with row j + D/2, and llama.cpp rotates adjacent rows."""
    size = len(weights) // heads
    order = [head * size + half * size // 2 + j for head in range(heads) for j in range(size // 2) for half in (0, 1)]
    return weights[order]


def gguf_tensors(folder: Path) -> dict[str, np.ndarray]:
    """The folder's weights in F32, named and laid out as llama.cpp wants them."""
    config = _config(folder)
    is_gpt2 = config["model_type"] == "gpt2"
    architecture = gguf.MODEL_ARCH.GPT2 if is_gpt2 else gguf.MODEL_ARCH.LLAMA
    names = gguf.get_tensor_name_map(architecture, config["n_layer" if is_gpt2 else "num_hidden_layers"])
    tensors = {}
    for name, stored in sorted(load_file(folder / "model.safetensors").items()):
        weights = stored.astype(np.float32, copy=False)
        if is_gpt2 and name.endswith(".attn.bias"):  # the causal mask
            continue
        if name.endswith(("c_attn.weight", "c_fc.weight", "c_proj.weight")):
            weights = np.ascontiguousarray(weights.T)
        elif name.endswith("q_proj.weight"):
            weights = _interleave_halves(weights, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = _interleave_halves(weights, config["num_key_value_heads"])
        tensors[names.get_name(name, try_suffixes=(".weight", ".bias"))] = weights
    return tensors


def _add_llama_settings(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_pre("smollm")


def _add_gpt2_settings(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_ctx"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_tokenizer_pre("gpt-2")


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    assert len(tokens) == config["vocab_size"]
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def convert(folder: Path, output: Path) -> Path:
    config = _config(folder)
    writer = gguf.GGUFWriter(output, config["model_type"])
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    {"llama": _add_llama_settings, "gpt2": _add_gpt2_settings}[config["model_type"]](writer, config)
    _add_tokenizer(writer, folder, config)
    for name, weights in gguf_tensors(folder).items():
        writer.add_tensor(name, weights)
    finish(writer)
    return output


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
