"""The figures of the command line and of the window are numpy's, on trained weights that ggml decodes."""

import json
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.peers import codec, convert, ggml, ggml_reader
from tests.peers.programs import weightsmith

# Its rows fit every type.
TENSOR, SOURCE_NAME = "blk.11.ffn_down.weight", "model.layers.11.mlp.down_proj.weight"


@pytest.fixture(scope="module")
def weights(instruct) -> dict[str, np.ndarray]:
    return convert.gguf_tensors(instruct)


@pytest.fixture(scope="module")
def expected(instruct_q4, weights) -> dict[str, dict[str, float]]:
    """The error of each tensor of llama.cpp's own quantization."""
    tensors = ggml_reader.read(instruct_q4).tensors
    return {name: errors(tensor.values(), weights[name]) for name, tensor in tensors.items()}


def errors(values: np.ndarray, reference: np.ndarray) -> dict[str, float]:
    values, reference = values.astype(np.float64).ravel(), reference.astype(np.float64).ravel()
    error = values - reference
    relative = np.linalg.norm(error) / np.linalg.norm(reference)
    return {
        "relative_rmse": relative,
        "rmse": np.sqrt(np.mean(error**2)),
        "max_abs": np.abs(error).max(),
        "cosine": values @ reference / np.linalg.norm(values) / np.linalg.norm(reference),
        "snr_db": -20 * np.log10(relative) if relative else np.inf,
    }


def errors_as(type_name: str, values: np.ndarray) -> dict[str, float]:
    return errors(ggml.decode(type_name, codec.encode(type_name, values)), values)


def as_shown(figures: dict[str, float]) -> list[str]:
    formats = {"rmse": "{:.4g}", "max_abs": "{:.4g}", "cosine": "{:.6f}", "snr_db": "{:.1f} dB"}
    return [f"{100 * figures['relative_rmse']:.3g}%", *(text.format(figures[key]) for key, text in formats.items())]


def assert_close(row: dict, figures: dict[str, float]) -> None:
    """JSON has null for an infinite figure."""
    found = {key: np.inf if row[key] is None else row[key] for key in figures}
    assert found == pytest.approx(figures, rel=1e-6)


def test_stats(instruct, weights):
    values = weights[TENSOR]
    (row,) = weightsmith("stats", instruct, "--tensor", SOURCE_NAME, "--as", "all")["tensors"]
    wide = values.astype(np.float64)
    assert_close(row, {"min": wide.min(), "max": wide.max(), "mean": wide.mean(), "std": wide.std()})
    assert (row["zeros"], row["nan"], row["inf"]) == (np.count_nonzero(values == 0), 0, 0)
    assert len(row["as"]) == 28
    for name, figures in row["as"].items():
        # Any power of two serves as NVFP4's tensor scale, while it keeps the blocks' scales in their normal range.
        scale = 2.0 ** (np.frexp(np.abs(values).max())[1] - 10) if name == "NVFP4" else 1
        stored = codec.encode(name, values / np.float32(scale))
        assert_close(figures, errors(ggml.decode(name, stored) * np.float32(scale), values))
        assert figures["bytes"] == stored.size + (4 if name == "NVFP4" else 0)


def test_a_quantized_gguf_against_its_hugging_face_source(instruct_q4, instruct, expected):
    rows = weightsmith("compare", instruct_q4, instruct, code=1)["tensors"]
    assert [row["name"] for row in rows] == list(expected)
    for row in rows:
        assert_close(row, expected[row["name"]])
        assert row["status"] == ("different" if row["rmse"] else "identical")


def test_a_conversion_is_identical_to_its_source_both_ways(instruct_f32, instruct):
    for sides in ((instruct_f32, instruct), (instruct, instruct_f32)):
        assert {row["status"] for row in weightsmith("compare", *sides)["tensors"]} == {"identical"}


def test_what_a_conversion_left_out_is_all_that_differs(instruct_f32, instruct):
    result = weightsmith("compare", instruct_f32, instruct)
    config = json.loads((instruct / "tokenizer_config.json").read_text(encoding="utf-8"))
    assert (result["settings"]["compared"], result["settings"]["count"]) == (True, 0)
    assert [row["name"] for row in result["tokens"]["differences"]] == ["PAD token"]
    assert result["chat_template"]["differences"] == [
        {"name": "default", "model": None, "reference": config["chat_template"]}
    ]


def test_rounding_is_what_numpy_does(weights, tmp_path):
    exact = weights[TENSOR] * np.float32(1.001)
    nudged = exact.astype(np.float16)
    nudged[-1, -1] = np.nextafter(nudged[-1, -1], np.float16(np.inf))
    stored = {"bf16": exact.astype(ml_dtypes.bfloat16), "f16": exact.astype(np.float16), "nudged": nudged}
    save_file(stored, tmp_path / "stored.safetensors")
    save_file(dict.fromkeys(stored, exact), tmp_path / "exact.safetensors")
    rows = weightsmith("compare", tmp_path / "stored.safetensors", tmp_path / "exact.safetensors", code=1)["tensors"]
    assert {row["name"]: row["rounded"] for row in rows} == {"bf16": True, "f16": True, "nudged": False}


def test_the_tokens_that_tuning_moved(instruct, base, weights):
    (row,) = weightsmith("compare", instruct, base, "--tensor", "embed_tokens", code=1)["tensors"]
    before = convert.gguf_tensors(base)["token_embd.weight"]
    distances = np.linalg.norm(weights["token_embd.weight"].astype(np.float64) - before, axis=1)
    ids = np.argsort(-distances)[: len(row["moved_tokens"])]
    vocabulary = json.loads((instruct / "tokenizer.json").read_text(encoding="utf-8"))["model"]["vocab"]
    assert len(ids) > 0
    assert [vocabulary[token["token"]] for token in row["moved_tokens"]] == list(ids)
    assert [token["distance"] for token in row["moved_tokens"]] == pytest.approx(distances[ids])


def on_screen(folder: Path, *arguments) -> dict:
    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "inspector_bench"
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(folder)}
    return json.loads(subprocess.run([program, *arguments], env=environment, stdout=subprocess.PIPE, check=True).stdout)


def test_the_inspector(instruct, weights, tmp_path):
    screen = on_screen(tmp_path, instruct, SOURCE_NAME)
    wide = weights[TENSOR].astype(np.float64)
    figures = {"Minimum": wide.min(), "Maximum": wide.max(), "Mean": wide.mean(), "Deviation": wide.std()}
    assert {key: screen["figures"][key] for key in figures} == {key: f"{value:.4g}" for key, value in figures.items()}
    _, *columns = zip(*screen["errors"], strict=True)
    assert [column[0] for column in columns] == ["Q6_K", "Q4_K"]
    for name, *texts, _size in columns:
        assert texts == as_shown(errors_as(name, weights[TENSOR]))


def test_the_compare_page(instruct_q4, instruct, expected, tmp_path):
    screen = on_screen(tmp_path, instruct_q4, TENSOR, instruct)
    shown = {name: texts for name, status, _type, *texts, _note in screen["comparison"][1:] if status == "Different"}
    assert shown == {name: as_shown(figures) for name, figures in expected.items() if figures["rmse"]}
    assert [row[1] for row in screen["errors"][:-1]] == ["As stored", *as_shown(expected[TENSOR])]
