"""Every architecture in transformers that puts out text, built from its default config without memory for weights.

This runs in the peers' torch environment.
"""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key, revert_weight_conversion
from transformers.models.auto import modeling_auto

from tools.small_models import small_configs

MULTIMODAL_TABLES = [
    modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES,
]
TEXT_TABLES = [
    modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
]
# These join any two models, so their default configs show no architecture.
FRAMES = {"encoder-decoder", "speech-encoder-decoder", "vision-encoder-decoder"}
# The names of the modules that some decoders hold, and that are no part of the language model.
NOT_TEXT = re.compile(r"vision|visual|image|audio|protein|perceiver|embed_tokens_extend")


def architectures(tables: list[Any]) -> dict[str, list[str]]:
    """The classes of each model type, in the order of `tables`."""
    found: dict[str, list[str]] = {}
    for table in tables:
        for kind, name in table.items():
            if kind not in FRAMES and name not in found.setdefault(kind, []):
                found[kind].append(name)
    return dict(sorted(found.items()))


def build(class_name: str, config: Any) -> Any:
    with torch.device("meta"):
        return getattr(transformers, class_name)._from_config(config)


def with_every_section(config: Any) -> Any:
    """Some defaults leave the towers out."""
    absent = {key: kind for key, kind in config.sub_configs.items() if getattr(config, key, None) is None}
    return type(config).from_dict(config.to_dict() | {key: kind().to_dict() for key, kind in absent.items()})


def default_configs(kind: str) -> Iterator[Any]:
    with contextlib.suppress(Exception):
        default = transformers.AutoConfig.for_model(kind)
        if any(getattr(default, key, None) is None for key in default.sub_configs):
            with contextlib.suppress(Exception):
                yield with_every_section(default)
        yield default
        yield from small_configs(kind)


def default_model(kind: str, class_name: str) -> Any:
    """None if neither the defaults nor small settings make one."""
    for config in default_configs(kind):
        with contextlib.suppress(Exception):
            return build(class_name, config)
    return None


def stored_tensors(model: Any) -> dict[str, Any]:
    """What save_pretrained writes, under the names that the model has in memory."""
    return {name: tensor for name, tensor in model.state_dict().items() if name not in model.all_tied_weights_keys}


def as_saved(model: Any, tensors: dict[str, Any]) -> dict[str, Any]:
    return dict(revert_weight_conversion(model, dict(tensors)))


def loader_of(model: Any) -> Callable[[str], bool]:
    """Tells whether from_pretrained finds a place in the model for a tensor of some name."""
    steps = get_model_conversion_mapping(model)
    renamings, converters = ([x for x in steps if isinstance(x, kind)] for kind in (WeightRenaming, WeightConverter))
    places = model.state_dict()

    def loads(name: str) -> bool:
        renamed, _ = rename_source_key(name, renamings, converters, model.base_model_prefix, places)
        return renamed in places or name in places

    return loads


def is_within(path: str, module: str) -> bool:
    return not module or path == module or path.startswith(module + ".")


def within(tensors: dict[str, Any], module: str) -> dict[str, Any]:
    return {name: tensor for name, tensor in tensors.items() if is_within(name, module)}


def path_from(model: Any, getter: str) -> str:
    """The path of the module that a method such as get_decoder() gives, or nothing."""
    owner = getattr(model, "thinker", model)
    for step in ("model", "vlm") if hasattr(getattr(model, "model", None), "vlm") else ():
        owner = getattr(owner, step)
    try:
        module = getattr(owner, getter)()
    except (NotImplementedError, AttributeError):
        return ""
    return next((str(name) for name, each in model.named_modules() if each is module), "")


def modules_outside_decoder(model: Any) -> list[str]:
    """The largest modules and lone parameters that are no part of the language model."""
    decoder = path_from(model, "get_decoder")
    text = [decoder, path_from(model, "get_input_embeddings"), path_from(model, "get_output_embeddings")]
    if "t5gemma" in model.config.model_type:
        text += ["model.encoder.text_model", "model.encoder.layers", "model.encoder.norm"]
    text += ["logits_dense", "final_logits_bias", "shared"]

    def walk(module: Any, prefix: str) -> Iterator[str]:
        for name, _ in module.named_parameters(recurse=False):
            yield prefix + name
        for name, child in module.named_children():
            path = prefix + name
            if not any(True for _ in child.parameters()):
                continue
            if path == decoder:
                yield from (f"{path}.{inner}" for inner, _ in child.named_children() if NOT_TEXT.search(inner))
            elif path not in text:
                yield from walk(child, path + ".") if any(is_within(each, path) for each in text if each) else [path]

    stored = stored_tensors(model)
    return [path for path in walk(model, "") if within(stored, path)]
