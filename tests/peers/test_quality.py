"""measure against llama-perplexity, calibrate against llama-imatrix, and a tiny fit from end to end."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from tests.peers import ggml_reader, saved_designs, tiny_models
from tests.peers.programs import llama, weightsmith

TEXT = Path(__file__).parents[2] / "resources" / "text" / "measuring.txt"


def with_llama(*arguments, code: int = 0) -> dict:
    """Nothing makes llama.cpp wait for its log here, as nothing does for a user."""
    return weightsmith(*arguments, "--llama", os.environ["WEIGHTSMITH_LLAMA"], "--threads", 1, code=code)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield
    assert not list((tmp_path / "cache").glob("weightsmith/work-*"))


def tiny(path: Path, design: tiny_models.Design, **changed: np.ndarray) -> Path:
    return tiny_models.write(path, design, tiny_models.weights(design) | changed)


def test_the_figures_are_llama_perplexitys(instruct, instruct_f32, instruct_q4, tmp_path):
    ours = with_llama("measure", instruct_q4, "--reference", instruct, "--tokens", 127)
    options = ("-c", ours["context"], "-b", 512, "-t", 1, "--kl-divergence-base", tmp_path / "base")
    base = llama("perplexity", "-m", instruct_f32, "-f", TEXT, "--chunks", 1, *options)
    report = llama("perplexity", "-m", instruct_q4, "--kl-divergence", *options)

    def figures(name: str) -> list[float]:
        found = re.search(rf"{name}\s*:\s*(\S+) ±\s*(\S+)", report)
        assert found, report
        return [float(found[1]), float(found[2])]

    assert ours["tokens"] == 127
    assert [ours["kl_divergence"], ours["kl_divergence_error"]] == pytest.approx(figures(r"Mean\s+KLD"), rel=0.02)
    assert ours["same_top"] == pytest.approx(figures("Same top p")[0] / 100, abs=0.01)
    assert ours["perplexity"] == pytest.approx(figures(r"Mean PPL\(Q\)")[0], rel=1e-3)
    assert ours["reference_perplexity"] == pytest.approx(float(re.findall(r"\[1\]([\d.]+)", base)[0]), rel=2e-3)


def test_a_log_without_its_figures_costs_nothing(tmp_path):
    model = tiny(tmp_path / "model.gguf", tiny_models.TIED)
    wrapper = tmp_path / "llama-perplexity"
    wrapper.write_text(f'#!/bin/sh\nexec "{os.environ["WEIGHTSMITH_LLAMA"]}/bin/llama-perplexity" "$@" > /dev/null\n')
    wrapper.chmod(0o755)
    ours = weightsmith("measure", model, "--reference", model, "--tokens", 127, "--llama", wrapper, "--threads", 1)
    printed = llama("perplexity", "-m", model, "-f", TEXT, "--chunks", 1, "-c", ours["context"], "-b", 512, "-t", 1)
    assert ours["perplexity"] == pytest.approx(float(re.findall(r"\[1\]([\d.]+)", printed)[0]), rel=1e-4)


def test_calibration_is_llama_imatrixs_and_has_a_tied_head(tmp_path):
    tied = tiny(tmp_path / "tied.gguf", tiny_models.TIED)
    weights = tiny_models.weights(tiny_models.TIED)
    untied = tiny(tmp_path / "untied.gguf", tiny_models.TIED, **{"output.weight": weights["token_embd.weight"]})
    text = tmp_path / "text.txt"
    text.write_text(TEXT.read_text()[:5000])
    with_llama("calibrate", tied, "--text", text, "-o", tmp_path / "ours.gguf")
    llama("imatrix", "-m", untied, "-f", text, "-c", 256, "-t", 1, "--process-output", "-o", tmp_path / "theirs.gguf")

    ours, theirs = (ggml_reader.read(tmp_path / f"{name}.gguf").tensors for name in ("ours", "theirs"))
    assert {re.sub("^token_embd", "output", name) for name in ours} == set(theirs)
    for name, tensor in ours.items():
        np.testing.assert_allclose(tensor.values(), theirs[re.sub("^token_embd", "output", name)].values(), rtol=1e-3)
    llama("quantize", "--imatrix", tmp_path / "ours.gguf", tied, tmp_path / "small.gguf", "IQ2_XS")


def test_a_calibration_that_is_killed_halfway_is_an_error(tmp_path):
    wrapper = tmp_path / "llama-imatrix"
    # It ends the program once that has printed its twentieth chunk, and hides how it ended.
    wrapper.write_text(f'''#!/bin/sh
"{os.environ["WEIGHTSMITH_LLAMA"]}/bin/llama-imatrix" "$@" > "$0.out" &
until grep -q '\\[20\\]' "$0.out"; do sleep 0.01; done
kill -9 $!
''')
    wrapper.chmod(0o755)
    model = tiny(tmp_path / "model.gguf", tiny_models.TIED)
    result = weightsmith("calibrate", model, "-o", tmp_path / "matrix.gguf", "--llama", wrapper, "--threads", 1, code=2)
    assert "saved nothing" in result["errors"][0]


def test_an_expert_that_is_never_chosen_is_named(tmp_path):
    design = tiny_models.DESIGNS["llama with experts"]
    weights = tiny_models.weights(design)
    # Every token has a large first value, which the router turns against expert 1.
    embeddings, router = weights["token_embd.weight"].copy(), np.zeros_like(weights["blk.0.ffn_gate_inp.weight"])
    embeddings[:, 0], router[1, 0] = 50, -1
    both = tiny(
        tmp_path / "both.gguf", design, **{"token_embd.weight": embeddings, "blk.0.ffn_gate_inp.weight": router}
    )
    weightsmith("edit", both, "--set", "llama.expert_used_count=1", "-o", tmp_path / "one.gguf", "-y")
    made = with_llama("calibrate", tmp_path / "one.gguf", "-o", tmp_path / "imatrix.gguf")
    assert made["unreached_experts"] == {f"blk.0.ffn_{role}_exps.weight": [1] for role in ("gate", "up", "down")}
    assert "1 in layer 0" in made["notices"][0]


@pytest.mark.parametrize("design", [tiny_models.TIED, tiny_models.DESIGNS["qwen3moe"]], ids=["tied", "experts"])
def test_a_fit_beats_llama_quantize_at_its_size(design, tmp_path):
    model, matrix, theirs, ours = (tmp_path / f"{name}.gguf" for name in ("model", "imatrix", "theirs", "ours"))
    tiny(model, design)
    with_llama("calibrate", model, "-o", matrix)
    llama("quantize", "--imatrix", matrix, model, theirs, "Q3_K_M")
    most = theirs.stat().st_size
    fitted = with_llama("quantize", model, "--fit", most, "--imatrix", matrix, "-o", ours)
    assert 0.99 * most <= ours.stat().st_size <= most
    measured = with_llama("measure", ours, theirs, "--reference", model, "--tokens", 2000)
    assert measured["kl_divergence"] < 0.75 * measured["further"][0]["kl_divergence"]
    assert fitted["fit"]["predicted_kl_divergence"] == pytest.approx(measured["kl_divergence"], rel=0.25)


@pytest.mark.parametrize("name", saved_designs.DESIGNS)
def test_every_folder_that_converts_calibrates_and_measures(name, saved, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text(TEXT.read_text()[:1500])
    made = with_llama("calibrate", saved / name, "--text", text, "-o", tmp_path / "imatrix.gguf")
    assert made["entries"] > 0
    # llama.cpp's converter leaves out keys that some of these need, so its file is no reference for them.
    weightsmith("convert", saved / name, "-o", tmp_path / "converted.gguf")
    same = with_llama("measure", saved / name, "--reference", tmp_path / "converted.gguf", "--tokens", 64)
    assert (same["kl_divergence"], same["same_top"]) == (0, 1)


def test_a_folder_is_fitted_with_its_mmproj(saved, tmp_path):
    (tmp_path / "out").mkdir()
    folder, output = saved / "gemma3", tmp_path / "out" / "fit.gguf"
    plan = weightsmith("convert", folder, "Q5_0", "--dry-run")
    most = plan["file_bytes_after"] + plan["mmproj_bytes"]
    with_llama("convert", folder, "--fit", most, "-o", output)
    sizes = [path.stat().st_size for path in output.parent.iterdir()]
    assert len(sizes) == 2
    assert 0.99 * most <= sum(sizes) <= most
