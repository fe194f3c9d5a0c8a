"""A fused adapter equals its library's merge, and llama.cpp predicts with it what the trained model does."""

import functools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.peers import ggml_reader, habit
from tests.peers.adapter_cases import MLX_CASES, PEFT_CASES, SWEEP
from tests.peers.conversions import distance, logits_of
from tests.peers.programs import complete, llama, torch_python, weightsmith
from tests.peers.saved_designs import DESIGNS

AGREEMENT = 0.005
MERGED = [name for name, case in PEFT_CASES.items() if case.merge_is_as_trained]
# For some weights of these, llama.cpp ignores an adapter or aborts on it.
PARTLY_ADAPTED = ("deepseek-v2", "deepseek-v3", "glm4-moe-lite", "gemma4", "glm4moe")


@pytest.fixture(scope="module")
def made(saved, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("peft")
    torch_python("tests.peers.peft_adapters", "make", saved, folder)
    return folder


@functools.cache
def as_gguf(folder: Path) -> Path:
    output = folder.with_name(f"plain-{folder.name}.gguf")
    weightsmith("convert", folder, "-o", output, "--yes")
    return output


def assert_close(found: dict, expected: dict) -> None:
    """To the rounding of a sum of a few F32 products."""
    for name, values in expected.items():
        assert found[name].shape == values.shape, name
        np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-6 * np.abs(values).max(), err_msg=name)


def weights_of(folder: Path) -> dict:
    return load_file(folder / "model.safetensors")


def values_of(path: Path) -> dict:
    return {name: tensor.values() for name, tensor in ggml_reader.read(path).tensors.items()}


@pytest.mark.parametrize("name", MERGED)
def test_a_fused_folder_equals_merge_and_unload(saved, made, tmp_path, name):
    base, merged = saved / PEFT_CASES[name].design, made / name / "merged"
    weightsmith("cast", made / name / "adapter", base, "-o", tmp_path / "fused")
    found, expected, before = weights_of(tmp_path / "fused"), weights_of(merged), weights_of(base)
    assert_close(found, expected)
    assert any(not np.array_equal(before.get(key), values) for key, values in expected.items())
    # transformers drops the layer that predicts further tokens.
    assert all(np.array_equal(found[key], before[key]) for key in found.keys() - expected.keys())
    ours, theirs = (json.loads((each / "config.json").read_text()) for each in (tmp_path / "fused", merged))
    assert [ours.get(key) for key in ("vocab_size", "tie_word_embeddings")] == [
        theirs.get(key) for key in ("vocab_size", "tie_word_embeddings")
    ]


@pytest.mark.parametrize("name", ["tied-input", "tied-head"])
def test_kept_tied_it_equals_that_merge_too(saved, made, tmp_path, name):
    weightsmith(
        "cast", made / name / "adapter", saved / PEFT_CASES[name].design, "--keep-tied", "-o", tmp_path / "fused"
    )
    assert weights_of(tmp_path / "fused").keys() == weights_of(made / name / "merged").keys()
    assert_close(weights_of(tmp_path / "fused"), weights_of(made / name / "merged"))


@pytest.mark.parametrize("name", PEFT_CASES)
def test_converting_with_it_predicts_as_trained_and_so_does_fusing_into_the_gguf(saved, made, tmp_path, name):
    base, adapter = saved / PEFT_CASES[name].design, made / name / "adapter"
    converted, fused = tmp_path / "converted.gguf", tmp_path / "fused.gguf"
    weightsmith("convert", base, "--fuse", adapter, 1, "-o", converted)
    assert distance(converted, np.load(made / name / "trained.npy")) < AGREEMENT

    sees = DESIGNS[base.name].sees
    for prefix in ("", "mmproj-") if sees else ("",):
        target, output = (path.with_name(prefix + path.name) for path in (as_gguf(base), fused))
        if name == "kernel" and not prefix:
            continue
        # Each of a model and its mmproj has a place for only its own part.
        further = ("--skip-unmatched", "--yes") if sees else ()
        weightsmith("cast", adapter, target, "--quant", "F32", "--keep-vectors", "-o", output, *further)
        expected = values_of(converted.with_name(prefix + converted.name))
        assert values_of(output).keys() == expected.keys()
        assert_close(values_of(output), expected)


@pytest.mark.parametrize("name", [*SWEEP, "patterns", "patterns-rs", "embeddings", "experts-apart", "experts-patterns"])
def test_llama_cpp_predicts_as_trained_with_the_exported_adapter(saved, made, tmp_path, name):
    base, adapter = as_gguf(saved / PEFT_CASES[name].design), tmp_path / "adapter.gguf"
    result = weightsmith("export", made / name / "adapter", "--base", base, "-o", adapter, "--yes")
    loses = name in PARTLY_ADAPTED or DESIGNS[PEFT_CASES[name].design].sees
    assert [question["kind"] for question in result["questions"]] == (["runs_differently"] if loses else [])

    weightsmith("cast", adapter, base, "--quant", "F32", "--keep-vectors", "-o", tmp_path / "fused.gguf")
    trained = np.load(made / name / "trained.npy")
    model = shutil.copy(base, tmp_path)
    assert distance(Path(model), trained) > 10 * AGREEMENT
    if name in PARTLY_ADAPTED:
        trained = logits_of(tmp_path / "fused.gguf")
    else:
        assert distance(tmp_path / "fused.gguf", trained) < AGREEMENT
    assert distance(Path(model), trained, "--lora", adapter) < AGREEMENT


@pytest.mark.parametrize("name", ["llama", "qwen3moe", "embeddings"])
def test_fusing_a_gguf_adapter_equals_llama_export_lora(saved, made, tmp_path, name):
    base, adapter = as_gguf(saved / PEFT_CASES[name].design), tmp_path / "adapter.gguf"
    weightsmith("export", made / name / "adapter", "--base", base, "-o", adapter)
    llama("export-lora", "-m", base, "--lora-scaled", f"{adapter}:0.5", "-o", tmp_path / "theirs.gguf", "-t", 1)
    weightsmith("cast", adapter, base, "--strength", 0.5, "--quant", "F32", "-o", tmp_path / "ours.gguf")
    assert_close(values_of(tmp_path / "ours.gguf"), values_of(tmp_path / "theirs.gguf"))


@pytest.fixture(scope="module")
def made_by_mlx(saved, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("mlx")
    torch_python("tests.peers.mlx_adapters", saved, folder)
    return folder


@pytest.mark.parametrize("name", MLX_CASES)
def test_an_mlx_adapter_fuses_as_in_mlx_lm(saved, made_by_mlx, tmp_path, name):
    folder = made_by_mlx / name
    weightsmith(
        "convert", saved / MLX_CASES[name].design, "--fuse", folder / "adapter", 1, "-o", tmp_path / "ours.gguf"
    )
    assert_close(values_of(tmp_path / "ours.gguf"), values_of(as_gguf(folder / "merged")))


@pytest.fixture(scope="module")
def sailor(instruct, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("trained") / "sailor"
    torch_python("tests.peers.peft_adapters", "train", instruct, folder)
    return folder


def answer(model: Path, *further) -> str:
    return complete(model, habit.prompt_for("What is the capital of France?"), 16, *further)


def test_a_trained_habit_shows_in_llama_cpp_by_every_way(sailor, instruct, instruct_q4, tmp_path):
    fused, converted, adapter = (tmp_path / f"{name}.gguf" for name in ("fused", "converted", "adapter"))
    result = weightsmith("cast", sailor, instruct_q4, "-o", fused)
    assert min(row["survival"] for row in result["tensors"]) >= 0.9
    weightsmith("convert", instruct, "Q4_K_M", "--fuse", sailor, 1, "-o", converted)
    weightsmith("export", sailor, "--base", instruct_q4, "-o", adapter)

    assert habit.GREETING not in answer(instruct_q4)
    for text in (answer(fused), answer(converted), answer(instruct_q4, "--lora", adapter)):
        assert text.startswith(habit.GREETING)
        assert "Paris" in text
    assert converted.stat().st_size < fused.stat().st_size


def test_rounding_noise_is_not_taken_for_an_erased_tune(sailor, instruct):
    result = weightsmith("convert", instruct, "Q4_K_M", "--fuse", sailor, 0.1, "--dry-run")
    assert not [notice for notice in result["notices"] if "survives" in notice]


def test_it_asks_before_going_onto_the_untuned_model(sailor, base):
    questions = weightsmith("cast", sailor, base, "--dry-run")["questions"]
    assert [question["kind"] for question in questions] == ["other_base"]
