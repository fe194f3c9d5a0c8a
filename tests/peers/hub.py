"""The trained models that the peer tests use."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
BASE = "HuggingFaceTB/SmolLM2-135M"
GPT2 = "openai-community/gpt2"

_FILES = ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def snapshot(repository: str) -> Path:
    """The model's folder in the Hugging Face cache. Only what is missing is downloaded."""
    for name in _FILES:
        path = try_to_load_from_cache(repository, name)
        if not isinstance(path, str):
            path = hf_hub_download(repository, name)
    return Path(path).parent
