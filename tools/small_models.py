"""Small random models of every architecture in transformers that puts out tokens, and a test of their untying.

This runs in the peers' torch environment.
"""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

# A model type takes the class of the first of these that lists it.
CLASS_TABLES = [
    modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
]
TIE = "tie_word_embeddings"
MOST_PARAMETERS = 30_000_000
VOCABULARY = 96

SMALL_SETTINGS = {
    VOCABULARY: "vocab_size decoder_vocab_size src_vocab_size tgt_vocab_size vocab_size_per_layer_input",
    64: "hidden_size d_model n_embd dim embed_dim embedding_size word_embed_proj_dim emb_dim out_hidden_size "
    "attention_hidden_size lru_width pooler_hidden_size projection_dim",
    32: "intermediate_size ffn_dim d_ff n_inner dff encoder_ffn_dim decoder_ffn_dim moe_intermediate_size "
    "shared_expert_intermediate_size shared_intermediate_size intermediate_size_mlp ffn_hidden_size hidden_dim "
    "expert_ffn_hidden_size dense_intermediate_size moe_shared_expert_intermediate_size q_lora_rank kv_lora_rank",
    16: "head_dim d_kv global_head_dim rotary_dim",
    8: "num_experts num_local_experts n_routed_experts moe_num_experts",
    4: "num_attention_heads num_key_value_heads n_head n_heads num_heads encoder_attention_heads "
    "decoder_attention_heads attention_heads",
    2: "num_experts_per_tok moe_k moe_topk n_group topk_group",
    1: "pad_token_id bos_token_id eos_token_id decoder_start_token_id",
}
# Settings that some defaults leave open, and that some architectures tie to the sizes above.
FURTHER_SETTINGS = {
    "head_dim": 16,
    "num_key_value_heads": 4,
    "mamba_n_heads": 8,
    "mamba_d_head": 16,
    "n_groups": 1,
    "n_routed_experts": 8,
    "n_shared_experts": 1,
    "num_experts_per_tok": 2,
    "num_kv_shared_layers": 0,
    "layer_types": ["full_attention"] * 2,
}
LAYER_COUNTS = "num_hidden_layers n_layer n_layers num_layers num_decoder_layers encoder_layers decoder_layers depth"

transformers.logging.set_verbosity(transformers.logging.CRITICAL)
transformers.logging.disable_progress_bar()
warnings.simplefilter("ignore")
torch.set_num_threads(1)


def classes() -> dict[str, str]:
    """The name of the class for each model type."""
    return {kind: name for table in reversed(CLASS_TABLES) for kind, name in table.items()}


def shrunk(settings: dict[str, Any], layers: int | None) -> dict[str, Any]:
    small = {key: shrunk(value, layers) if isinstance(value, dict) else value for key, value in settings.items()}
    for size, keys in SMALL_SETTINGS.items():
        small |= {key: size for key in keys.split() if type(settings.get(key)) is int}
    counts = {key: settings[key] for key in LAYER_COUNTS.split() if type(settings.get(key)) is int}
    if layers:
        per_layer = [key for key, value in settings.items() if type(value) is list and len(value) in counts.values()]
        small |= {key: settings[key][:layers] for key in per_layer} | dict.fromkeys(counts, layers)
    return small


def small_configs(kind: str) -> Iterator[Any]:
    """Some architectures have a pattern of layers that cannot be cut short."""
    default = transformers.AutoConfig.for_model(kind)
    for layers, further in ((2, {}), (2, FURTHER_SETTINGS), (None, {})):
        settings = shrunk(default.to_dict(), layers)
        for section in (settings, settings.get("text_config")):
            if isinstance(section, dict):
                section |= {key: further[key] for key in further.keys() & section.keys()} | {TIE: True}
        try:
            yield type(default).from_dict(settings)
        except Exception:
            continue


def tied_model(kind: str) -> Any:
    """A small model whose config ties its head, or None if these settings do not make one."""
    model_class = getattr(transformers, classes()[kind])
    for config in small_configs(kind):
        try:
            with torch.device("meta"):
                if model_class(config).num_parameters() > MOST_PARAMETERS:
                    continue
            torch.manual_seed(0)
            return model_class(config).eval()
        except Exception:
            continue
    return None


def logits_of(model: Any) -> Any:
    """None for a model that does not run on tokens alone."""
    tokens = torch.tensor([[5, 9, 7, 3]])
    inputs = {"decoder_input_ids": tokens} if getattr(model.config, "is_encoder_decoder", False) else {}
    try:
        with torch.no_grad():
            return model(input_ids=tokens, use_cache=False, **inputs).logits
    except Exception:
        return None


def save_tied(model: Any, folder: Path) -> None:
    """The config leaves out each switch that has its default, as one does that an older release wrote."""
    model.save_pretrained(folder)
    defaults = transformers.AutoConfig.for_model(model.config.model_type).to_dict()
    config = json.loads((folder / "config.json").read_text())
    implied = {key for key, value in config.items() if isinstance(value, bool) and defaults.get(key) == value}
    (folder / "config.json").write_text(json.dumps({key: config[key] for key in config if key not in implied}))


def fault_in_untied(tied: Any, folder: Path, head: Any) -> str:
    """How the folder differs, as transformers loads it, from `tied` with `head` in place of its own. Empty if not."""
    loaded, report = type(tied).from_pretrained(folder, output_loading_info=True)
    if faults := {kind: sorted(names) for kind, names in report.items() if names}:
        return json.dumps(faults, default=str)
    output = tied.get_output_embeddings()
    shared, output.weight = output.weight, torch.nn.Parameter(head)
    wanted, expected = dict(tied.state_dict()), logits_of(tied)
    output.weight = shared
    got = loaded.state_dict()
    if differing := [name for name in wanted if name not in got or not torch.equal(got[name], wanted[name])]:
        return f"other values in {differing}"
    logits = logits_of(loaded)
    if expected is not None and (logits is None or not torch.allclose(logits, expected, atol=1e-5, equal_nan=True)):
        return "other logits"
    return ""
