"""Fusing a LoRA on every matrix of a folder and of a GGUF, beside a plain copy, PEFT and llama-export-lora."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from tests.bench import convert, generate, measure
from tests.bench.quantize import THREADS
from tests.bench.report import Result
from tests.peers import ggml_reader
from tests.peers.programs import llama, torch_python, weightsmith


def _write_adapter(folder: Path, base: Path, rank: int) -> None:
    """It moves each weight by about 2%. The embeddings and the head count as matrices too."""
    noise = np.random.default_rng(rank)
    factors = {}
    with safe_open(base / "model.safetensors", "numpy") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    for name, shape in shapes.items():
        if len(shape) != 2:
            continue
        is_embedding = "embed_tokens" in name
        rows, columns = shape[::-1] if is_embedding else shape
        module = f"base_model.model.{name.removesuffix('.weight')}.lora_"
        down, up = ("embedding_A", "embedding_B") if is_embedding else ("A.weight", "B.weight")
        factors[module + down] = noise.standard_normal((rank, columns), np.float32) * 0.02
        factors[module + up] = noise.standard_normal((rows, rank), np.float32) * np.float32(0.02 / rank**0.5)
    folder.mkdir(exist_ok=True)
    save_file(factors, folder / "adapter_model.safetensors")
    modules = sorted({name.split(".")[-2] for name, shape in shapes.items() if len(shape) == 2})
    config = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "target_modules": modules}
    (folder / "adapter_config.json").write_text(json.dumps(config))


def _adapter(folder: Path, base: Path, rank: int) -> Path:
    return generate.made(folder / f"lora-{rank}", lambda path: _write_adapter(path, base, rank))


def _onto_folder(program: Path, base: Path, adapters: list[Path], scratch: Path, runs: int) -> list[Result]:
    ours, theirs, copy = scratch / "ours", scratch / "theirs", scratch / "copy"
    small, large = ([program, "cast", each, base, "-o", ours, "--threads", str(THREADS)] for each in adapters)
    inputs = [base / "model.safetensors", *(each / "adapter_model.safetensors" for each in adapters)]
    times, large_times, copies, their_times, memory, large_memory = [], [], [], [], [], []
    for _ in range(runs):
        for command, peaks in ((small, memory), (large, large_memory)):
            peaks.append(measure.peak_mebibytes(command))
            shutil.rmtree(ours)
        measure.settle(*inputs)
        large_times.append(measure.milliseconds(large))
        shutil.rmtree(ours)
        measure.settle(*inputs)
        times.append(measure.milliseconds(small))
        measure.settle(ours / "model.safetensors")
        copies.append(measure.milliseconds(["cp", ours / "model.safetensors", copy], ["sync", copy]))
        if copy.stat().st_size < inputs[0].stat().st_size:
            raise SystemExit("The result is not a whole model.")
        copy.unlink()
        shutil.rmtree(ours)
        measure.settle(*inputs)
        merging = measure.seconds(lambda: torch_python("tests.peers.peft_adapters", "merge", base, adapters[0], theirs))
        their_times.append(1000 * merging + measure.milliseconds(["sync"]))
        shutil.rmtree(theirs)
    return [
        Result("rank 16 onto a BF16 folder", "ms", times, 2.5, "cp and sync", copies),
        Result("rank 16 onto a BF16 folder", "ms", times, 1, "PEFT's load, merge and save", their_times),
        Result("rank 16, peak resident", "MiB", memory, 128),
        Result("rank 256", "ms", large_times, 16, "rank 16", times),
        Result("rank 256, peak resident", "MiB", large_memory, 256),
    ]


def _onto_gguf(program: Path, folder: Path, adapter: Path, scratch: Path, runs: int) -> list[Result]:
    base, exported, output = (scratch / f"{name}.gguf" for name in ("base", "adapter", "fused"))
    weightsmith("convert", folder, "-o", base)
    weightsmith("export", adapter, "--base", base, "-o", exported)
    times, their_times = [], []
    for _ in range(runs):
        measure.settle(base, exported)
        times.append(measure.milliseconds([program, "cast", exported, base, "-o", output, "--threads", str(THREADS)]))
        if ggml_reader.read(output).tensors["blk.0.attn_q.weight"].type != "BF16":
            raise SystemExit("The fused GGUF is no longer BF16.")
        output.unlink()
        measure.settle(base, exported)
        merging = measure.seconds(
            lambda: llama("export-lora", "-m", base, "--lora", exported, "-o", output, "-t", THREADS)
        )
        their_times.append(1000 * merging + measure.milliseconds(["sync", output]))
        output.unlink()
    return [Result("rank 16 onto a BF16 GGUF", "ms", times, 1, "llama-export-lora", their_times)]


def speed(program: Path, folder: Path, runs: int) -> list[Result]:
    base = convert.llama_folder(folder)
    adapters = [_adapter(folder, base, rank) for rank in (16, 256)]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        results = _onto_folder(program, base, adapters, Path(scratch), runs)
        return results + _onto_gguf(program, base, adapters[0], Path(scratch), runs)
