"""The adapters that PEFT and MLX are asked to make, each for one of the saved designs."""

from dataclasses import dataclass, field

from tests.peers.saved_designs import DESIGNS


@dataclass(frozen=True)
class Case:
    design: str
    config: dict = field(default_factory=dict)
    added_rows: int = 0
    # PEFT's merge adds to a tied matrix what the adapter adds to one side of it.
    merge_is_as_trained: bool = True
    merge_saves: bool = True


_ALL = {"target_modules": "all-linear"}
_QUERIES = {"target_modules": ["q_proj"]}
_VOCABULARY = {"target_modules": ["q_proj", "embed_tokens", "lm_head"]}
_EXPERTS = {"target_parameters": ["mlp.experts.down_proj", "mlp.experts.gate_up_proj"]}
_PATTERNS = {
    "rank_pattern": {"k_proj": 2, r"layers\.1\.mlp\..*": 6, "proj": 7},
    "alpha_pattern": {r"0\.self_attn\.(q|k)_proj": 1.5, "down_proj": 20},
}
_STACKED = ("qwen35moe", "qwen3vlmoe", "gpt-oss", "gemma4-experts")

# Every matrix of every design, vision towers included.
SWEEP = {name: Case(name, _ALL | {"use_rslora": True}) for name in DESIGNS}
SWEEP |= {
    name: Case(name, SWEEP[name].config | {"target_parameters": ["experts.down_proj", "experts.gate_up_proj"]})
    for name in _STACKED
}

VARIANTS = {
    "patterns": Case("llama", _ALL | _PATTERNS),
    "patterns-rs": Case("llama", _ALL | _PATTERNS | {"use_rslora": True}),
    "dora": Case("llama", _ALL | {"use_dora": True}),
    "dora-fused": Case("phi3", _ALL | {"use_dora": True}),
    "dora-linear-attention": Case("qwen35-text", _ALL | {"use_dora": True}),
    "dora-latent": Case("deepseek-v2", {"target_modules": ["kv_b_proj", "q_proj"], "use_dora": True}),
    "dora-gpt2": Case("gpt2", _ALL | {"use_dora": True, "fan_in_fan_out": True}),
    "dora-embeddings": Case("llama", _VOCABULARY | {"use_dora": True}),
    "embeddings": Case("llama", _VOCABULARY),
    "biases": Case("llama", _ALL | {"bias": "all"}),
    "own-biases": Case("llama", _ALL | {"bias": "lora_only", "lora_bias": True}),
    "saved": Case("llama", _QUERIES | {"modules_to_save": ["lm_head", "embed_tokens", "input_layernorm", "k_proj"]}),
    "saved-shifted": Case("gemma3-text", _QUERIES | {"modules_to_save": ["q_norm", "input_layernorm"]}),
    "tokens": Case("llama", _QUERIES | {"trainable_token_indices": {"embed_tokens": [300, 7], "lm_head": [9]}}),
    "grown": Case("llama", _VOCABULARY, added_rows=5),
    "grown-saved": Case("llama", _QUERIES | {"modules_to_save": ["lm_head", "embed_tokens"]}, added_rows=5),
    "grown-tokens": Case("llama", _QUERIES | {"trainable_token_indices": [501, 500]}, added_rows=2),
    "experts-apart": Case("qwen3moe", {"target_modules": ["gate_proj", "up_proj", "down_proj"]}),
    "experts-down": Case("gpt-oss", _QUERIES | {"target_parameters": ["mlp.experts.down_proj"]}),
    "experts-patterns": Case(
        "qwen3moe", _QUERIES | _EXPERTS | {"rank_pattern": {"down_proj": 3}, "alpha_pattern": {"gate_up_proj": 2}}
    ),
    "kernel": Case("smolvlm", {"target_modules": ["patch_embedding", "fc1"], "use_dora": True}),
    "tied-tokens": Case("mistral", _QUERIES | {"trainable_token_indices": [5, 301]}),
    "tied-grown": Case("mistral", _QUERIES, added_rows=3),
    "tied-grown-tokens": Case("mistral", _QUERIES | {"trainable_token_indices": [500, 502]}, added_rows=3),
    "tied-saved-head": Case("mistral", _QUERIES | {"modules_to_save": ["lm_head"]}),
    "tied-saved-input": Case("mistral", _QUERIES | {"modules_to_save": ["embed_tokens"]}),
    "tied-saved-as-one": Case("mistral", _QUERIES | {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
    "tied-input": Case("mistral", {"target_modules": ["embed_tokens"]}, merge_is_as_trained=False),
    "tied-head": Case("gpt2", {"target_modules": ["c_proj", "lm_head"]}, merge_is_as_trained=False),
    "tied-grown-input": Case("mistral", {"target_modules": ["embed_tokens"]}, 3, merge_is_as_trained=False),
    "tied-tokens-and-head": Case(
        "mistral",
        {"target_modules": ["lm_head"], "trainable_token_indices": [5, 301]},
        merge_is_as_trained=False,
        merge_saves=False,
    ),
    "tied-as-one": Case(
        "mistral", {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}, merge_is_as_trained=False
    ),
}

PEFT_CASES = SWEEP | VARIANTS

MLX_CASES = {
    "lora": Case("llama", {"fine_tune_type": "lora"}),
    "dora": Case("qwen3", {"fine_tune_type": "dora"}),
    "experts": Case("qwen3moe", {"fine_tune_type": "lora"}),
    "gpt2": Case("gpt2", {"fine_tune_type": "lora"}),
    "tied": Case("mistral", {"fine_tune_type": "dora"}),
}
