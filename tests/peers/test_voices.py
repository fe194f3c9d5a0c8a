"""A delta of SmolLM2-135M-Instruct, fused onto its base, gives back the tuned weights in every pair of formats."""

import ml_dtypes  # noqa: F401 (lets safetensors read BF16)
import numpy as np
import pytest
from safetensors import safe_open

from tests.peers import convert, ggml_reader
from tests.peers.programs import weightsmith

NAMES = {
    "safetensors": ["model.embed_tokens.weight", "model.layers.3.self_attn.q_proj.weight", "model.norm.weight"],
    "gguf": ["token_embd.weight", "blk.3.attn_q.weight", "output_norm.weight"],
}


@pytest.fixture(scope="module")
def bases(base, tmp_path_factory) -> dict:
    return {"safetensors": base, "gguf": convert.convert(base, tmp_path_factory.mktemp("base") / "base-F32.gguf")}


def weights(model, format_name: str) -> list[np.ndarray]:
    if format_name == "gguf":
        tensors = ggml_reader.read(model).tensors
        return [tensors[name].values().ravel() for name in NAMES["gguf"]]
    with safe_open(model / "model.safetensors", "numpy") as file:
        return [file.get_tensor(name).astype(np.float32).ravel() for name in NAMES["safetensors"]]


@pytest.mark.parametrize("base_format", NAMES)
@pytest.mark.parametrize("tuned_format", NAMES)
def test_fusing_gives_back_the_tuned_weights(tmp_path, instruct, instruct_f32, bases, tuned_format, base_format):
    tuned = {"safetensors": instruct, "gguf": instruct_f32}
    delta = tmp_path / f"delta.{tuned_format}"
    fused = tmp_path / ("fused.gguf" if base_format == "gguf" else "fused")
    chosen = ",".join(NAMES[tuned_format])
    made = weightsmith("extract", tuned[tuned_format], "--base", bases[base_format], "--tensor", chosen, "-o", delta)
    assert made["zero_tensors"] == []
    weightsmith("cast", delta, bases[base_format], "--quant", "target", "-o", fused)

    sides = (weights(model, base_format) for model in (fused, tuned[base_format], bases[base_format]))
    for result, wanted, start in zip(*sides, strict=True):
        assert np.all(np.abs(result - wanted) <= 2 * np.spacing(np.maximum(np.abs(wanted), np.abs(start))))
        assert np.mean(result == wanted) > 0.999
        assert np.mean(start == wanted) < 0.9


@pytest.mark.parametrize(("options", "is_kept"), [((), True), (("--quant", "target"), False)], ids=["keep", "target"])
def test_the_survival_in_the_plan_is_that_in_the_file(tmp_path, instruct, base, instruct_q4, options, is_kept):
    """ggml decodes a twentieth of the tune, fused into four bits."""
    delta, fused, name = tmp_path / "delta.safetensors", tmp_path / "fused.gguf", "blk.3.ffn_up.weight"
    weightsmith("extract", instruct, "--base", base, "--tensor", "model.layers.3.mlp.up_proj.weight", "-o", delta)
    [row] = weightsmith("cast", delta, instruct_q4, "--strength", 0.05, *options, "-o", fused)["tensors"]

    with safe_open(delta, "numpy") as file:
        meant = 0.05 * file.get_tensor(row["source"]).astype(np.float64).ravel()
    after, before = (ggml_reader.read(model).tensors[name].values().ravel() for model in (fused, instruct_q4))
    survival = (after - before) @ meant / (meant @ meant)
    print(f"{row['type']}: {row['survival']:.3f} planned, {survival:.3f} in the file")
    assert row["survival"] == pytest.approx(survival, abs=0.03)
    assert (survival > 0.9) == is_kept
