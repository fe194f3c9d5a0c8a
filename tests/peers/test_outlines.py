"""An architecture's outline lists the tensors that transformers builds and that llama.cpp loads."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.peers import tiny_models
from tests.peers.programs import llama, outline, torch_python

TYPES = ["llama", "mistral", "mixtral", "ministral3", "granite", "qwen2", "qwen3", "qwen3_moe", "gemma3_text", "phi3"]
# The other descriptions are held against small saved models in test_converting.py, and here at their default sizes.
BY_DEFAULT = [
    "gpt2",
    "qwen3_5_text",
    "qwen3_5_moe_text",
    "gemma4_text",
    "gpt_oss",
    "deepseek_v2",
    "deepseek_v3",
    "glm4_moe",
    "glm4_moe_lite",
    "lfm2",
]
# No two sizes are alike, so that a size in the wrong place shows.
SMALL = {"num_hidden_layers": 2, "hidden_size": 48, "intermediate_size": 40, "vocab_size": 50, "pad_token_id": 0}
HEADS = {"num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 14}
CONFIGS = {
    **{f"{name} by default": {"model_type": name} for name in TYPES + BY_DEFAULT},
    **{name: {"model_type": name, **SMALL, **HEADS} for name in TYPES},
    "llama with biases": {"model_type": "llama", **SMALL, "attention_bias": True, "mlp_bias": True, **HEADS},
    "gpt2": {"model_type": "gpt2", "n_layer": 2, "n_embd": 48, "n_head": 6, "n_inner": 40, "n_positions": 20},
}
DESIGNS = {name: design for name, design in tiny_models.DESIGNS.items() if name != "smollm3"}


@pytest.fixture(scope="module")
def built() -> dict[str, dict[str, list[int]]]:
    shapes = json.loads(torch_python("tests.peers.meta_tensors", json.dumps([*CONFIGS.values()])))
    return dict(zip(CONFIGS, shapes, strict=True))


def assert_outlines(model: Path, naming: str, shapes: dict[str, list[int]]) -> dict[str, list[int]]:
    required, optional = outline(model, naming)
    assert required
    assert required | {name: shape for name, shape in optional.items() if name in shapes} == shapes
    return required


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_implies_what_transformers_saves(tmp_path, built, name):
    (tmp_path / "config.json").write_text(json.dumps(CONFIGS[name]))
    save_file({"unused": np.zeros(1, np.float32)}, tmp_path / "model.safetensors")
    assert_outlines(tmp_path, "safetensors", built[name])


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_llama_cpp_loads_the_required_tensors_alone_and_with_the_optional_ones(tmp_path, design):
    weights = tiny_models.weights(design)
    model = tiny_models.write(tmp_path / "model.gguf", design, weights)
    required = assert_outlines(model, "gguf", {name: list(values.shape) for name, values in weights.items()})
    # A model has either these or the long and short factors.
    optional = {name: shape for name, shape in outline(model, "gguf")[1].items() if "rope_factors" not in name}
    for shapes in (required, required | optional):
        tensors = {name: weights.get(name, np.ones(shape, np.float32)) for name, shape in shapes.items()}
        llama("simple", "-m", tiny_models.write(model, design, tensors), "-n", 1, "The")
