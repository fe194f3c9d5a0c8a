"""One-layer models of random weights that llama.cpp can run."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import gguf
import numpy as np

from tests.peers import ggml_reader, inputs
from tests.peers.programs import logits, weightsmith
from tests.peers.writers import add_blocks, finish

WIDTH, HEADS, EXPERTS = 256, 4, 2
ROUNDING = 0.02  # of the logits, as llama.cpp rounds the input of a quantized matrix to 8 bits
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]

_ATTENTION = "attn_norm attn_q attn_k attn_v attn_output ffn_norm"
_QK_NORMS = "attn_q_norm attn_k_norm"
_DENSE = "ffn_gate ffn_up ffn_down"
_EXPERTS = "ffn_gate_inp ffn_gate_exps ffn_up_exps ffn_down_exps"
_FUSED = "attn_norm attn_qkv attn_output ffn_norm ffn_up ffn_down"
_SHAPES = {
    "token_embd": (len(TOKENS), WIDTH),
    "output": (len(TOKENS), WIDTH),
    "attn_qkv": (3 * WIDTH, WIDTH),
    "attn_q_norm": (WIDTH // HEADS,),
    "attn_k_norm": (WIDTH // HEADS,),
    "ffn_gate_inp": (EXPERTS, WIDTH),
}


@dataclass(frozen=True)
class Design:
    architecture: str
    layer: str  # the modules of its layer
    biased: str = ""
    outer: str = "token_embd output_norm output"


DESIGNS = {
    "llama": Design("llama", f"{_ATTENTION} {_DENSE}"),
    "llama with biases": Design("llama", f"{_ATTENTION} {_DENSE}", f"attn_q attn_k attn_v attn_output {_DENSE}"),
    "llama with experts": Design("llama", f"{_ATTENTION} {_EXPERTS}"),
    "mistral3": Design("mistral3", f"{_ATTENTION} {_DENSE}"),
    "granite": Design("granite", f"{_ATTENTION} {_DENSE}"),
    "smollm3": Design("smollm3", f"{_ATTENTION} {_DENSE}"),
    "gemma3": Design("gemma3", f"{_ATTENTION} {_QK_NORMS} {_DENSE} post_attention_norm post_ffw_norm"),
    "phi3": Design("phi3", _FUSED),
    "qwen2": Design("qwen2", f"{_ATTENTION} {_DENSE}", "attn_q attn_k attn_v"),
    "qwen3": Design("qwen3", f"{_ATTENTION} {_QK_NORMS} {_DENSE}"),
    "qwen3moe": Design("qwen3moe", f"{_ATTENTION} {_QK_NORMS} {_EXPERTS}"),
    "gpt2": Design("gpt2", _FUSED, f"{_FUSED} output_norm", "token_embd position_embd output_norm output"),
}
TIED = replace(DESIGNS["llama"], outer="token_embd output_norm")


def _shape(module: str) -> tuple[int, ...]:
    usual = {"norm": (WIDTH,), "exps": (EXPERTS, WIDTH, WIDTH)}.get(module.rpartition("_")[2], (WIDTH, WIDTH))
    return _SHAPES.get(module, usual)


@functools.cache
def weights(design: Design) -> dict[str, np.ndarray]:
    """Each matrix keeps the size of its input, so that all of them show in the logits."""
    tensors = {}
    for prefix, modules in (("", design.outer), ("blk.0.", design.layer)):
        for module in modules.split():
            holds_gate = (design.architecture, module) == ("phi3", "ffn_up")
            shape = (2 * WIDTH, WIDTH) if holds_gate else _shape(module)
            values = inputs.gaussian(module, *shape, sigma=WIDTH**-0.5)
            if module.endswith("_exps"):
                values[0] *= 2  # so that the experts' scales differ
            tensors[f"{prefix}{module}.weight"] = values + 1 if len(shape) == 1 else values
            if module in design.biased.split():
                tensors[f"{prefix}{module}.bias"] = inputs.gaussian(f"{module}.bias", shape[0], sigma=0.5)
    return tensors


def write(path: Path, design: Design, tensors: dict[str, np.ndarray]) -> Path:
    """Arrays of bytes are NVFP4 blocks."""
    writer = gguf.GGUFWriter(path, design.architecture)
    writer.add_block_count(1)
    writer.add_context_length(WIDTH)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(HEADS)
    # So large that a norm does not hide a wrong scale before it.
    writer.add_layer_norm_eps(1)
    writer.add_layer_norm_rms_eps(1)
    writer.add_logit_scale(1)
    if "_exps" in design.layer:
        writer.add_expert_count(EXPERTS)
        # With all experts in use, rounding cannot change which are chosen.
        writer.add_expert_used_count(EXPERTS)
        writer.add_expert_feed_forward_length(WIDTH)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    for name, array in tensors.items():
        if array.dtype == np.uint8:
            add_blocks(writer, name, "NVFP4", array)
        else:
            writer.add_tensor(name, array)
    finish(writer)
    return path


def plain_llama(path: Path) -> Path:
    return write(path, DESIGNS["llama"], weights(DESIGNS["llama"]))


def exported(folder: Path, design: Design, type_name: str) -> Path:
    source, output = write(folder / "source.gguf", design, weights(design)), folder / "exported.gguf"
    weightsmith("export", source, "-o", output, "--type", type_name, "--keep-vectors")
    return output


def difference(model: Path, reference: Path) -> float:
    """How far apart the logits are, relative to the reference's."""
    expected = logits(reference)
    return float(np.linalg.norm(logits(model) - expected) / np.linalg.norm(expected))


def assert_runs_as_decoded(model: Path, design: Design) -> None:
    """llama.cpp predicts the same with the model as with its values in F32, each times its scale."""
    tensors = {name: tensor.values() for name, tensor in ggml_reader.read(model).tensors.items()}
    for name in [name for name in tensors if name.endswith(".scale")]:
        scale, weight = tensors.pop(name), tensors[name.replace(".scale", ".weight")]
        weight *= scale.reshape(-1, *[1] * (weight.ndim - 1))
    assert difference(model, write(model.with_name("decoded.gguf"), design, tensors)) < ROUNDING
