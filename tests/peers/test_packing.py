"""Folders that we quantize, as transformers and compressed-tensors load them."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.peers import hub
from tests.peers.packing_figures import compare_with_library
from tests.peers.programs import torch_python, weightsmith

# Each stands for a way of naming, tying, stacking or renaming. `pack_everywhere` without any sweeps them all.
LOADING = "llama qwen2_5_vl gemma3 mistral3 gpt_neox phi3 bart roberta whisper lfm2 gpt_oss granitemoe phimoe exaone"
WITH_EXPERTS = "qwen3_moe mixtral qwen3_5_moe llama4_text"


@pytest.mark.parametrize(
    ("repository", "schemes"), [(hub.INSTRUCT, ["FP8", "MXFP4", "INT4"]), (hub.VISION, ["FP8_BLOCK", "NVFP4"])]
)
def test_a_trained_model_loads_whole_and_is_no_worse_than_by_the_library(tmp_path, repository, schemes):
    """The benchmark checks each scheme on both models, and on a longer text."""
    for scheme, figures in compare_with_library(hub.snapshot(repository), tmp_path, 6, schemes).items():
        assert (scheme, figures.faults) == (scheme, {})
        assert figures.matrices == (30 if scheme in ("FP8_BLOCK", "INT4") else 210)
        assert figures.worst_error < 1
        assert figures.reported_gain == pytest.approx(1 - figures.error, abs=0.01)
        # So short a text leaves the divergence this uncertain.
        assert figures.ours < figures.theirs + 2 * figures.standard_error


def _outcomes(folder, recipes: list[str], kinds: str) -> dict[tuple[str, str], dict]:
    printed = torch_python("tests.peers.pack_everywhere", folder, "+".join(recipes), *kinds.split())
    outcomes = {(each["kind"], each["recipe"]): each for each in map(json.loads, printed.splitlines())}
    assert len(outcomes) == len(recipes) * len(kinds.split())
    return outcomes


def _is_warned_of(outcome: dict) -> bool:
    return any("not for transformers" in notice for notice in outcome["notices"])


def test_architectures_load_with_every_pattern_alive(tmp_path):
    for case, outcome in _outcomes(
        tmp_path, ["FP8", r"MXFP4,\.1\..*(q_proj|query|qkv|c_fc_0|in_proj)=FP8"], LOADING
    ).items():
        assert (case, outcome["errors"], outcome["faults"], _is_warned_of(outcome)) == (case, [], {}, False)


def test_we_warn_of_just_the_experts_that_transformers_gets_wrong(tmp_path):
    sound = ["FP8", "MXFP4", "INT4_G32", "NVFP4,experts=INT4_G32", "FP8,experts=keep"]
    doubtful = ["NVFP4", "MXFP4,experts=keep", r"MXFP4,\.1\..*experts=INT4_G32"]
    outcomes = _outcomes(tmp_path, sound + doubtful, WITH_EXPERTS) | _outcomes(tmp_path, ["FP8"], "qwen3_vl_moe")
    for (kind, recipe), outcome in outcomes.items():
        assert (kind, recipe, outcome["errors"], bool(outcome["faults"])) == (kind, recipe, [], _is_warned_of(outcome))
        assert recipe not in sound or kind == "qwen3_vl_moe" or not outcome["faults"]


def test_experts_in_blocks(tmp_path):
    outcomes = _outcomes(tmp_path, ["FP8_BLOCK", "INT4"], "qwen3_moe:128 qwen3_moe:256")
    failing = [case for case, outcome in outcomes.items() if outcome["faults"]]
    assert failing == [case for case, outcome in outcomes.items() if _is_warned_of(outcome)]
    assert failing == [("qwen3_moe:256", "FP8_BLOCK")]


def test_what_is_named_loads_packed(tmp_path):
    recipes = [
        "NVFP4,--towers",
        "FP8,vision.*fc1=MXFP4,projector=FP8",
        "NVFP4,lm_head=FP8",
        "FP8,lm_head=FP8",
        "FP8,embed_tokens=FP8",
    ]
    outcomes = _outcomes(tmp_path, [*recipes, "FP8,embed_tokens=INT4_G32"], "llava:untied")
    for case, outcome in outcomes.items():
        fails = case[1] not in recipes
        assert (case, outcome["errors"], bool(outcome["faults"]), _is_warned_of(outcome)) == (case, [], fails, fails)


def test_comfys_fp8_is_its_codes_times_their_scale(tmp_path):
    weights = hub.trained_weights("smollm ffn_down", 1 << 16).astype(ml_dtypes.bfloat16)
    save_file({"double_blocks.0.img_mlp.2.weight": weights}, tmp_path / "flux.safetensors")
    weightsmith("quantize", tmp_path / "flux.safetensors", "FP8", "-o", tmp_path / "out.safetensors")
    stored = (tmp_path / "out.safetensors").read_bytes()
    codes = np.frombuffer(stored[-4 - weights.size : -4], ml_dtypes.float8_e4m3fn).reshape(weights.shape)
    scale = np.frombuffer(stored[-4:], np.float32)[0]
    values = weights.astype(np.float32)
    assert scale == np.abs(values).max() / 448
    # BF16 values often lie halfway between two codes, where either is right.
    theirs = (values / scale).astype(ml_dtypes.float8_e4m3fn)
    our_error, their_error = (np.abs(each.astype(np.float32) * scale - values) for each in (codes, theirs))
    assert np.all(our_error <= their_error + 1e-6 * np.abs(values))
    weightsmith("export", tmp_path / "out.safetensors", "--type", "F32", "-o", tmp_path / "values.safetensors")
    decoded = load_file(tmp_path / "values.safetensors")["double_blocks.0.img_mlp.2.weight"]
    np.testing.assert_array_equal(decoded, codes.astype(np.float32) * scale)
