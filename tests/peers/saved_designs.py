"""The configs of the small models that conversions are tried on. Few settings have their default."""

from dataclasses import dataclass, field

PROMPT = "The quick brown fox jumps over the lazy dog, and then it is gone. We will see what they have said."


@dataclass(frozen=True)
class Design:
    config: dict
    tokenizer: str = "bytes"
    processor: dict = field(default_factory=dict)
    mtp: str = ""  # the name of its layer, of its projection and of its norms

    @property
    def sees(self) -> bool:
        return "vision_config" in self.config


def _text(model_type: str, **settings) -> dict:
    sizes = {"vocab_size": 500, "hidden_size": 128, "intermediate_size": 192, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 512}
    tokens = {"pad_token_id": None, "bos_token_id": 1, "eos_token_id": 2}
    rope = {"rope_parameters": {"rope_type": "default", "rope_theta": 300.0}}
    return {"model_type": model_type, **sizes, **heads, **tokens, **rope, **settings}


def _rope(kind: str, **settings) -> dict:
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 300.0, **settings}}


def _sees(model_type: str, text: dict, vision: dict, **settings) -> dict:
    return {"model_type": model_type, "text_config": text, "vision_config": vision, **settings}


_SHORT = {"original_max_position_embeddings": 128}
_LLAMA3 = _rope("llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, **_SHORT)
_YARN = {"factor": 4.0, **_SHORT}
_LONG = _rope(
    "longrope",
    short_factor=[1 + index / 4 for index in range(12)],
    long_factor=[2.0 + index for index in range(12)],
    partial_rotary_factor=0.75,
)
_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 320}
_ROUTED = {"n_routed_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 64, "routed_scaling_factor": 1.5}
_LATENT = {"num_key_value_heads": 4, "kv_lora_rank": 64, "qk_rope_head_dim": 16, "qk_nope_head_dim": 32}
_LATENT |= {"v_head_dim": 48, **_ROUTED}
_LINEAR = {"linear_num_key_heads": 2, "linear_num_value_heads": 6, "linear_key_head_dim": 64, "head_dim": 64}
_LINEAR |= {"linear_value_head_dim": 64, "num_hidden_layers": 4}
_LINEAR |= _rope("default", mrope_section=[3, 3, 2], mrope_interleaved=True, partial_rotary_factor=0.25)
_QWEN3_VL = {
    "head_dim": 64,
    "num_hidden_layers": 3,
    **_rope("default", mrope_section=[11, 11, 10], mrope_interleaved=True),
}
_QWEN_MTP = "mtp.layers.0 mtp.fc mtp.pre_fc_norm_embedding mtp.pre_fc_norm_hidden mtp.norm"
_GLM_MTP = " ".join(f"model.layers.{{0}}{name}" for name in ("", ".eh_proj", ".enorm", ".hnorm", ".shared_head.norm"))

_GEMMA = {"head_dim": 64, "sliding_window": 8, "num_hidden_layers": 6, "final_logit_softcapping": 20.0}
_LOCAL = {"sliding_attention": {"rope_type": "default", "rope_theta": 100.0}}
_GEMMA3 = _GEMMA | {"query_pre_attn_scalar": 64}
_GEMMA3["rope_parameters"] = _LOCAL | {"full_attention": _rope("linear", factor=8.0)["rope_parameters"]}
_GEMMA4 = _GEMMA | {"global_head_dim": 128, "layer_types": ["sliding_attention", "full_attention"] * 3}
_GEMMA4 |= {"vocab_size_per_layer_input": 500, "hidden_size_per_layer_input": 0, "pad_token_id": 0}
_GEMMA4["rope_parameters"] = _LOCAL | {
    "full_attention": _rope("proportional", partial_rotary_factor=0.25)["rope_parameters"]
}
_SMALL_GEMMA4 = _GEMMA4 | {"hidden_size_per_layer_input": 64, "num_kv_shared_layers": 2, "use_double_wide_mlp": True}
_LARGE_GEMMA4 = _GEMMA4 | {"attention_k_eq_v": True, "num_global_key_value_heads": 1, "enable_moe_block": True}
_LARGE_GEMMA4 |= {"num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 192}

_TOWER = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 3, "num_attention_heads": 2}
_SIGLIP = _TOWER | {"image_size": 64, "patch_size": 8}
_QWEN_TOWER = {"hidden_size": 64, "intermediate_size": 96, "depth": 4, "num_heads": 2, "out_hidden_size": 128}
_QWEN3_TOWER = _QWEN_TOWER | {"num_position_embeddings": 16}
_DEEP_TOWER = _QWEN3_TOWER | {"deepstack_visual_indexes": [1, 3]}
_GEMMA4_TOWER = _TOWER | {"num_key_value_heads": 2, "head_dim": 32, "position_embedding_size": 128}
_MINISTRAL = {"head_dim": 64, **_rope("yarn", mscale=1.0, mscale_all_dim=1.0, llama_4_scaling_beta=0.5, **_YARN)}
_MINISTRAL["rope_parameters"] |= {"original_max_position_embeddings": 16, "factor": 32.0}

DESIGNS = {
    "llama": Design(_text("llama", head_dim=48, attention_bias=True, mlp_bias=True, **_LLAMA3)),
    "mistral": Design(_text("mistral", sliding_window=None, tie_word_embeddings=True), "pieces"),
    "mixtral": Design(_text("mixtral", num_local_experts=12, num_experts_per_tok=3), "pieces"),
    "ministral3": Design(_text("ministral3", **_MINISTRAL)),
    "granite": Design(
        _text("granite", attention_multiplier=0.1, embedding_multiplier=3, residual_multiplier=0.5, logits_scaling=2)
    ),
    "qwen2": Design(_text("qwen2", **_rope("yarn", **_YARN))),
    "qwen3": Design(_text("qwen3", head_dim=64, **_rope("yarn", attention_factor=1.5, **_YARN))),
    "qwen3moe": Design(_text("qwen3_moe", head_dim=64, norm_topk_prob=True, **_EXPERTS)),
    "qwen35-text": Design(
        _text("qwen3_5_text", **_LINEAR | {"layer_types": ["linear_attention", "full_attention"] * 2})
    ),
    "qwen35": Design(
        _sees("qwen3_5", _text("qwen3_5_text", mtp_num_hidden_layers=1, **_LINEAR), _QWEN3_TOWER), mtp=_QWEN_MTP
    ),
    "qwen35moe": Design(
        _sees(
            "qwen3_5_moe",
            _text("qwen3_5_moe_text", shared_expert_intermediate_size=64, **_EXPERTS, **_LINEAR),
            _QWEN3_TOWER,
        ),
        mtp=_QWEN_MTP,
    ),
    "qwen25vl": Design(
        _sees(
            "qwen2_5_vl",
            _text("qwen2_5_vl_text", **_rope("default", mrope_section=[4, 6, 6])),
            _QWEN_TOWER | {"fullatt_block_indexes": [1, 3]},
        )
    ),
    "qwen3vl": Design(_sees("qwen3_vl", _text("qwen3_vl_text", **_QWEN3_VL), _DEEP_TOWER)),
    "qwen3vlmoe": Design(_sees("qwen3_vl_moe", _text("qwen3_vl_moe_text", **_QWEN3_VL, **_EXPERTS), _DEEP_TOWER)),
    "gemma3-text": Design(
        _text("gemma3_text", layer_types=["sliding_attention", "full_attention"] * 3, **_GEMMA3), "pieces without space"
    ),
    "gemma3": Design(
        _sees("gemma3", _text("gemma3_text", **_GEMMA3), _SIGLIP | {"vision_use_head": False}, mm_tokens_per_image=16),
        "pieces without space",
        {"image_seq_length": 16},
    ),
    "gemma4": Design(
        _sees("gemma4", _text("gemma4_text", **_SMALL_GEMMA4), _GEMMA4_TOWER | {"use_clipped_linears": True}),
        "fallback",
    ),
    "gemma4-experts": Design(
        _sees("gemma4", _text("gemma4_text", **_LARGE_GEMMA4), _GEMMA4_TOWER | {"standardize": True}), "fallback"
    ),
    "gpt-oss": Design(
        _text(
            "gpt_oss",
            intermediate_size=128,
            num_local_experts=4,
            num_experts_per_tok=2,
            sliding_window=8,
            **_rope("yarn", truncate=True, **_YARN),
        )
    ),
    "mistral3": Design(
        _sees("mistral3", _text("mistral", sliding_window=None), _SIGLIP | {"head_dim": 32, "hidden_act": "silu"})
    ),
    "phi3": Design(_text("phi3", original_max_position_embeddings=256, **_LONG), "pieces"),
    "deepseek-v2": Design(_text("deepseek_v2", q_lora_rank=None, first_k_dense_replace=1, **_LATENT)),
    "deepseek-v3": Design(
        _text(
            "deepseek_v3",
            q_lora_rank=64,
            first_k_dense_replace=1,
            n_group=2,
            topk_group=1,
            **_LATENT,
            **_rope("yarn", mscale=0.7, mscale_all_dim=0.7, **_YARN),
        ),
        mtp=_GLM_MTP,
    ),
    "glm4-moe-lite": Design(_text("glm4_moe_lite", q_lora_rank=64, **_LATENT)),
    "glm4moe": Design(_text("glm4_moe", head_dim=64, use_qk_norm=True, attention_bias=True, **_ROUTED), mtp=_GLM_MTP),
    "lfm2": Design(_text("lfm2", num_hidden_layers=3, full_attn_idxs=[1], block_multiple_of=64, intermediate_size=250)),
    "gpt2": Design(
        {"model_type": "gpt2", "vocab_size": 500, "n_embd": 128, "n_layer": 2, "n_head": 4, "n_positions": 256}
        | {"n_ctx": 256, "bos_token_id": 1, "eos_token_id": 2}
    ),
    "smolvlm": Design(
        _sees("smolvlm", _text("llama", architectures=["VLlama3ForCausalLM"]), _SIGLIP, pad_token_id=0),
        processor={"size": {"longest_edge": 128}},
    ),
}
