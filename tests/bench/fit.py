"""Fitting a size: its divergence beside llama-quantize's presets, its predictions, and the time for a new size."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import gguf
import numpy as np

from tests.bench import report
from tests.bench.quantize import THREADS, divergence_from
from tests.bench.report import Result
from tests.peers import hub, widened
from tests.peers.programs import llama
from tests.peers.writers import finish

PRESETS = ("Q4_K_M", "Q3_K_M", "IQ2_M")
MOST_DIVERGENCE, MOST_MISPREDICTION = 0.75, 0.25
HELD_OUT = Path(__file__).parents[2] / "resources" / "text" / "measuring.txt"
CHUNKS = 16
SOURCES: dict[str, Callable[[Path], Path]] = {
    "widened SmolLM2": lambda scratch: widened.write(scratch / "widened"),
    "GPT-2": lambda _: hub.snapshot(hub.GPT2),
}


def _run(program: Path, *arguments: object) -> dict:
    command = [str(word) for word in (program, *arguments, "--json")]
    return json.loads(subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL).stdout)


def _rows(program: Path, name: str, scratch: Path) -> Iterator[list[str]]:
    """llama-perplexity judges both sides, so the figures do not rest on our own measure."""
    model, matrix, logits = scratch / "F16.gguf", scratch / "imatrix.gguf", scratch / "F16.logits"
    where = ("--llama", os.environ["WEIGHTSMITH_LLAMA"])
    _run(program, "convert", SOURCES[name](scratch), "F16", "-o", model)
    _run(program, "calibrate", model, "-o", matrix, *where)
    llama("perplexity", "-m", model, "-f", HELD_OUT, "--chunks", CHUNKS, "--kl-divergence-base", logits)
    for preset in PRESETS:
        ours, theirs = scratch / f"ours-{preset}.gguf", scratch / f"theirs-{preset}.gguf"
        llama("quantize", "--imatrix", matrix, model, theirs, preset, THREADS)
        most, start = theirs.stat().st_size, time.perf_counter()
        fit = _run(program, "quantize", model, "--fit", most, "--imatrix", matrix, "-o", ours, *where)["fit"]
        seconds = time.perf_counter() - start
        our_figure, their_figure = divergence_from(logits, ours), divergence_from(logits, theirs)
        ratio, miss = our_figure.mean / their_figure.mean, fit["predicted_kl_divergence"] / our_figure.mean - 1
        filled = ours.stat().st_size / most
        yield [
            *(name, preset, f"{filled:.2%}", f"{seconds:.0f} s", str(our_figure), str(their_figure), f"{ratio:.2f}×"),
            report.verdict(ratio <= MOST_DIVERGENCE and 0.99 <= filled <= 1),
            f"{miss:+.0%}",
            report.verdict(abs(miss) <= MOST_MISPREDICTION),
        ]


def divergence_tables(program: Path, folder: Path) -> Iterator[str]:
    heads = ["model", "at the size of", "filled", "time", "Weightsmith", "llama-quantize", "ratio"]
    heads += [f"at most {MOST_DIVERGENCE}×", "prediction", f"within {MOST_MISPREDICTION:.0%}"]
    for name in SOURCES:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            yield report.markdown([heads, *_rows(program, name, Path(scratch))])


def _write_deep_model(path: Path, layers: int = 143) -> None:
    """1,002 matrices, and a vocabulary of a usual size."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_tokenizer_model("llama")
    writer.add_token_list([f"token{index}" for index in range(128_000)])
    values = np.random.default_rng(0).normal(0, 0.02, (256, 256)).astype(np.float16)
    writer.add_tensor("token_embd.weight", np.tile(values, (500, 1)))
    for layer in range(layers):
        for role in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
            writer.add_tensor(f"blk.{layer}.{role}.weight", values)
    finish(writer)


def speed(program: Path, folder: Path, runs: int) -> list[Result]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        model, probes = Path(scratch) / "deep.gguf", Path(scratch) / "probes.jsonl"
        _write_deep_model(model)
        command = [program.with_name("fit_bench"), model, probes]
        figures = [json.loads(subprocess.check_output(command)) for _ in range(runs)]
    return [
        Result("fit: a size, with reading the probes", "ms", [run["first_ms"] for run in figures], 100),
        Result("fit: the next size", "ms", [run["next_ms"] for run in figures], 100),
    ]
