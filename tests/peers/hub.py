"""The trained models that the peer tests use."""

import functools
from pathlib import Path

import ml_dtypes  # noqa: F401 (it teaches numpy, and so safetensors, about bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import safe_open

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
BASE = "HuggingFaceTB/SmolLM2-135M"
GPT2 = "openai-community/gpt2"
WHISPER = "openai/whisper-tiny"
VISION = "HuggingFaceTB/SmolVLM-256M-Instruct"

_FILES = ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_FOR_PICTURES = ("preprocessor_config.json", "chat_template.json", "README.md")


def snapshot(repository: str) -> Path:
    """The model's folder in the Hugging Face cache. Only what is missing is downloaded."""
    for name in _FILES + (_FOR_PICTURES if repository == VISION else ()):
        path = try_to_load_from_cache(repository, name)
        if not isinstance(path, str):
            path = hf_hub_download(repository, name)
    return Path(path).parent


# GPT-2 stores its projections transposed.
TRAINED = {
    "gpt2 token_embd": (GPT2, "wte.weight", False),
    "gpt2 position_embd": (GPT2, "wpe.weight", False),
    "gpt2 attn_qkv": (GPT2, "h.0.attn.c_attn.weight", True),
    "gpt2 attn_output": (GPT2, "h.11.attn.c_proj.weight", True),
    "gpt2 ffn_down": (GPT2, "h.5.mlp.c_proj.weight", True),
    "smollm token_embd": (BASE, "model.embed_tokens.weight", False),
    "smollm attn_k": (BASE, "model.layers.0.self_attn.k_proj.weight", False),
    "smollm attn_v": (BASE, "model.layers.15.self_attn.v_proj.weight", False),
    "smollm ffn_down": (BASE, "model.layers.29.mlp.down_proj.weight", False),
}


@functools.cache
def trained_weights(name: str, count: int) -> np.ndarray:
    """About `count` values of a tensor, as evenly spaced rows that are cut to whole blocks of 256."""
    repository, key, is_transposed = TRAINED[name]
    with safe_open(snapshot(repository) / "model.safetensors", "numpy") as file:
        weights = file.get_tensor(key).T if is_transposed else file.get_tensor(key)
    length = weights.shape[1] // 256 * 256
    rows = np.linspace(0, len(weights) - 1, min(count // length, len(weights))).astype(int)
    return np.ascontiguousarray(weights[rows, :length], np.float32)


if __name__ == "__main__":
    for wanted in (INSTRUCT, BASE, GPT2, WHISPER, VISION):
        snapshot(wanted)
