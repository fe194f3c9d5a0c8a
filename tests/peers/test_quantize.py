"""Presets against llama-quantize, importance matrices from llama-imatrix, and results that llama.cpp runs."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
import pytest

from tests.peers import codec, ggml_reader, tiny_models
from tests.peers.checks import assert_writes_sense
from tests.peers.programs import llama, weightsmith
from tests.peers.writers import finish

PRESETS = "Q2_K Q3_K_S Q3_K_M Q3_K_L Q4_0 Q4_1 Q4_K_S Q4_K_M Q5_0 Q5_1 Q5_K_S Q5_K_M Q6_K Q8_0 IQ4_NL IQ4_XS F16 BF16"
SMALL_PRESETS = "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ2_M Q2_K_S IQ3_XXS IQ3_XS IQ3_S IQ3_M"
SPLIT_ATTENTION = "attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down"
FUSED_ATTENTION = "attn_qkv attn_output ffn_up ffn_down"
EXPERTS = "attn_q attn_k attn_v attn_output ffn_gate_inp ffn_gate_exps ffn_up_exps ffn_down_exps"


@dataclass(frozen=True)
class Outline:
    architecture: str
    layers: int
    modules: str = SPLIT_ATTENTION
    key_heads: int = 2  # of 8
    width: int = 256
    experts: int = 0
    outer: str = "token_embd output"

    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {f"{name}.weight": (4, self.width) for name in self.outer.split()}
        # In the order of a converter, where layer 10 comes before layer 2.
        for layer in sorted(range(self.layers), key=str):
            shapes[f"blk.{layer}.attn_norm.weight"] = (self.width,)
            for module in self.modules.split():
                stack = (self.experts,) if module.endswith("_exps") else ()
                shapes[f"blk.{layer}.{module}.weight"] = (*stack, 4, 512 if "down" in module else self.width)
        return shapes


OUTLINES = {
    "llama": Outline("llama", 32),
    "tied, with a key head for each query": Outline("llama", 22, key_heads=8, outer="token_embd"),
    "rows that need fallbacks": Outline("llama", 30, width=576, outer="token_embd"),
    "llama 70B": Outline("llama", 80),
    "llama 65B": Outline("llama", 80, key_heads=8),
    "qwen2 72B": Outline("qwen2", 80, key_heads=4),
    "gemma3": Outline("gemma3", 26, outer="token_embd"),
    "gpt2": Outline("gpt2", 12, FUSED_ATTENTION, key_heads=8, outer="token_embd position_embd output"),
    "falcon": Outline("falcon", 32, FUSED_ATTENTION, key_heads=1),
    "eight experts": Outline("llama", 16, EXPERTS, experts=8),
    "sixteen experts": Outline("qwen3moe", 16, EXPERTS, experts=16),
    "shared experts": Outline("qwen2moe", 24, f"{EXPERTS} ffn_gate_shexp ffn_up_shexp ffn_down_shexp", experts=4),
}


def write_outline(path: Path, outline: Outline) -> tuple[Path, Path]:
    """A model of zeros, and an importance matrix for it."""
    model = gguf.GGUFWriter(path / "outline.gguf", outline.architecture)
    model.add_block_count(outline.layers)
    model.add_context_length(256)
    model.add_embedding_length(outline.width)
    model.add_feed_forward_length(512)
    model.add_head_count(8)
    model.add_head_count_kv(outline.key_heads)
    model.add_layer_norm_eps(1e-5)
    model.add_layer_norm_rms_eps(1e-5)
    if outline.experts:
        model.add_expert_count(outline.experts)
        model.add_expert_used_count(2)
    matrix = gguf.GGUFWriter(path / "imatrix.gguf", "")
    matrix.add_array("imatrix.datasets", ["none"])
    matrix.add_uint32("imatrix.chunk_count", 1)
    matrix.add_uint32("imatrix.chunk_size", 1)
    for name, shape in outline.shapes().items():
        model.add_tensor(name, np.zeros(shape, np.float32))
        if len(shape) > 1 and name.startswith("blk."):
            matrix.add_tensor(f"{name}.in_sum2", np.ones((math.prod(shape[:-2]), shape[-1]), np.float32))
            matrix.add_tensor(f"{name}.counts", np.ones((math.prod(shape[:-2]), 1), np.float32))
    finish(model)
    finish(matrix)
    return path / "outline.gguf", path / "imatrix.gguf"


def types_by_llama_quantize(model: Path, preset: str, *options) -> dict[str, str]:
    log = llama("quantize", "--dry-run", *options, model, preset, log=True)
    rows = re.findall(r"^\[ *\d+/ *\d+\] +(\S+) .*type = +(\w+), size = [^(\n]*(?:\((\w+)\))?", log, re.M)
    return {name: (new or old).upper() for name, old, new in rows}


@pytest.mark.parametrize("outline", OUTLINES.values(), ids=list(OUTLINES))
def test_presets_choose_as_llama_quantize_does(outline, tmp_path):
    model, matrix = write_outline(tmp_path, outline)
    cases = [(preset, ()) for preset in PRESETS.split()]
    cases += [(preset, ("--imatrix", matrix)) for preset in ("Q4_0", "Q5_0", "IQ4_NL", "IQ4_XS")]
    cases += [(preset, ("--imatrix", matrix)) for preset in SMALL_PRESETS.split()]
    # With --pure, llama-quantize plans types that the rows cannot have.
    cases += [("Q4_K_M", ("--pure",))] if outline.width % 256 == 0 else []
    for preset, options in cases:
        plan = weightsmith("quantize", model, preset, "--dry-run", *options)
        ours = {tensor["name"]: tensor["type"] for tensor in plan["tensors"]}
        assert ours == types_by_llama_quantize(model, preset, *options), (preset, options)


@pytest.mark.parametrize("preset", SMALL_PRESETS.split())
def test_a_small_preset_is_labelled_and_asks_for_importance_when_llama_quantize_does(preset, tmp_path):
    model, matrix = write_outline(tmp_path, OUTLINES["llama"])
    weightsmith("quantize", model, preset, "--imatrix", matrix, "-o", tmp_path / "ours.gguf")
    label = gguf.GGUFReader(tmp_path / "ours.gguf").fields["general.file_type"].contents()
    assert label == gguf.LlamaFileType[f"MOSTLY_{preset}"]

    if "will require an imatrix" in llama("quantize", "--dry-run", model, preset, log=True):
        assert "needs an importance matrix" in str(weightsmith("quantize", model, preset, "--dry-run", code=2))
    else:
        plan = weightsmith("quantize", model, preset, "--dry-run")
        assert {tensor["name"]: tensor["type"] for tensor in plan["tensors"]} == types_by_llama_quantize(model, preset)


def test_a_trained_model_gets_the_same_types_and_still_writes_sense(instruct_f32, instruct_q4, tmp_path):
    plan = weightsmith("quantize", instruct_f32, "Q4_K_M", "-o", tmp_path / "ours.gguf")
    ours, theirs = ggml_reader.read(tmp_path / "ours.gguf"), ggml_reader.read(instruct_q4)
    assert {name: tensor.type for name, tensor in ours.tensors.items()} == {
        name: tensor.type for name, tensor in theirs.tensors.items()
    }
    assert plan["bytes_after"] == sum(tensor.stored.size for tensor in ours.tensors.values())
    # Its rows of 576 values fit no K type, so most of it is not Q4_K.
    assert plan["file_type"] == "Q5_0"
    assert_writes_sense(tmp_path / "ours.gguf")


@pytest.mark.parametrize("design", ["llama", "llama with experts"])
def test_both_forms_of_a_real_importance_matrix_lower_the_weighted_error(design, tmp_path):
    layout = tiny_models.DESIGNS[design]
    weights = {name: values.copy() for name, values in tiny_models.weights(layout).items()}
    # Every eighth input of the layer's matrices is loud.
    for norm in ("attn_norm", "ffn_norm"):
        weights[f"blk.0.{norm}.weight"][::8] *= 10
    model = tiny_models.write(tmp_path / "model.gguf", layout, weights)
    text = tmp_path / "text.txt"
    text.write_text(Path(__file__).read_text()[:600])
    results = {}
    for form in ("gguf", "dat"):
        matrix, output = tmp_path / f"imatrix.{form}", tmp_path / f"by-{form}.gguf"
        llama("imatrix", "-m", model, "-f", text, "-o", matrix, "--output-format", form, "-c", 128, "-t", 1, "--no-ppl")
        weightsmith("quantize", model, "Q4_K_S", "--imatrix", matrix, "-o", output)
        results[form] = ggml_reader.read(output)
    weightsmith("quantize", model, "Q4_K_S", "-o", tmp_path / "plain.gguf")
    plain = ggml_reader.read(tmp_path / "plain.gguf")

    sums = ggml_reader.read(tmp_path / "imatrix.gguf").tensors
    for name in [name for name in weights if re.search(r"attn_q|ffn_up", name)]:
        importance = np.expand_dims(sums[f"{name}.in_sum2"].values(), -2)
        errors = [
            float((importance * (file.tensors[name].values() - weights[name]) ** 2).sum())
            for file in (results["gguf"], results["dat"], plain)
        ]
        assert errors[0] == pytest.approx(errors[1], rel=0.01)
        assert errors[0] < 0.8 * errors[2]

    # Loud inputs would drown the comparison in llama.cpp's own rounding of them.
    quiet = tiny_models.write(tmp_path / "quiet.gguf", layout, tiny_models.weights(layout))
    weightsmith("quantize", quiet, "Q4_K_S", "--imatrix", tmp_path / "imatrix.gguf", "-o", tmp_path / "run.gguf")
    tiny_models.assert_runs_as_decoded(tmp_path / "run.gguf", layout)


@pytest.mark.parametrize("type_name", codec.NEEDS_IMPORTANCE)
def test_llama_cpp_computes_with_the_types_that_need_importance(type_name, tmp_path):
    layout = tiny_models.DESIGNS["llama"]
    model = tiny_models.write(tmp_path / "model.gguf", layout, tiny_models.weights(layout))
    text, matrix, output = tmp_path / "text.txt", tmp_path / "imatrix.gguf", tmp_path / "small.gguf"
    text.write_text(Path(__file__).read_text()[:600])
    llama("imatrix", "-m", model, "-f", text, "-o", matrix, "-c", 128, "-t", 1, "--no-ppl")
    weightsmith("quantize", model, "F32", "--tensor-type", f"^blk={type_name}", "--imatrix", matrix, "-o", output)
    assert ggml_reader.read(output).tensors["blk.0.ffn_up.weight"].type == type_name
    tiny_models.assert_runs_as_decoded(output, layout)
