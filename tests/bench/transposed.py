"""Weights that one format stores transposed: gpt-oss, Llama 4, GPTQ and AWQ, at their real sizes. All are noise."""

import json
import resource
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tests.bench import measure
from tests.bench.report import Result

Type = gguf.GGMLQuantizationType
random = np.random.default_rng(0)


@dataclass
class Pair:
    """The same weights in a safetensors folder and in a GGUF. Their values differ, so a comparison reads them all."""

    config: dict
    tensors: dict[str, np.ndarray]
    architecture: str
    converted: dict[str, tuple[np.ndarray, Type]]


def _floats(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    return np.resize((random.standard_normal(1_000_003, np.float32) * 0.02).astype(dtype), shape)


def _bytes(*shape: int) -> np.ndarray:
    return np.resize(random.integers(0, 256, 1_000_003, np.uint8), shape)


def _mxfp4(experts: int, rows: int, length: int) -> tuple[np.ndarray, Type]:
    blocks = _bytes(experts, rows, length // 32, 17)
    blocks[..., 0] = 120
    return blocks.reshape(experts, rows, -1), Type.MXFP4


def _gpt_oss() -> Pair:
    experts, width = 8, 2880
    tensors = {}
    for name, rows in ("gate_up_proj", 2 * width), ("down_proj", width):
        tensors[f"model.layers.0.mlp.experts.{name}_blocks"] = _bytes(experts, rows, width // 32, 16)
        tensors[f"model.layers.0.mlp.experts.{name}_scales"] = np.full((experts, rows, width // 32), 120, np.uint8)
    converted = {f"blk.0.ffn_{role}_exps.weight": _mxfp4(experts, width, width) for role in ("gate", "up", "down")}
    config = {"model_type": "gpt_oss", "hidden_size": width, "quantization_config": {"quant_method": "mxfp4"}}
    return Pair(config, tensors, "gpt-oss", converted)


def _llama4() -> Pair:
    experts, width, inner = 2, 5120, 8192
    shapes = {"gate_up_proj": (experts, width, 2 * inner), "down_proj": (experts, inner, width)}
    prefix = "model.layers.0.feed_forward.experts"
    tensors = {f"{prefix}.{name}": _floats(shape, ml_dtypes.bfloat16) for name, shape in shapes.items()}
    converted = {
        f"blk.0.ffn_{role}_exps.weight": (_floats((experts, *shape), np.float16), Type.F16)
        for role, shape in (("gate", (inner, width)), ("up", (inner, width)), ("down", (width, inner)))
    }
    return Pair({"model_type": "llama4_text", "hidden_size": width}, tensors, "llama4", converted)


def _four_bits(method: str) -> Pair:
    """The feed-forward weights of a layer of Llama 3 8B."""
    width, inner, group = 4096, 14336, 128
    tensors, converted = {}, {}
    for role, (rows, length) in ("gate", (inner, width)), ("up", (inner, width)), ("down", (width, inner)):
        module = f"model.layers.0.mlp.{role}_proj"
        words = (length // 8, rows) if method == "gptq" else (length, rows // 8)
        tensors[f"{module}.qweight"] = _bytes(*words, 4).view(np.int32).reshape(words)
        tensors[f"{module}.qzeros"] = np.full((length // group, rows // 8), 0x77777777, np.int32)
        tensors[f"{module}.scales"] = _floats((length // group, rows), np.float16)
        converted[f"blk.0.ffn_{role}.weight"] = _floats((rows, length), np.float16), Type.F16
    quantization = {"quant_method": method, "bits": 4, "group_size": group}
    config = {"model_type": "llama", "hidden_size": width, "quantization_config": quantization}
    return Pair(config, tensors, "llama", converted)


PAIRS: dict[str, Callable[[], Pair]] = {
    "gpt-oss": _gpt_oss,
    "Llama 4": _llama4,
    "GPTQ": lambda: _four_bits("gptq"),
    "AWQ": lambda: _four_bits("awq"),
}


def write(pair: Pair, folder: Path, converted: Path) -> None:
    folder.mkdir()
    save_file(pair.tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(pair.config))
    writer = gguf.GGUFWriter(converted, pair.architecture)
    writer.add_embedding_length(pair.config["hidden_size"])
    writer.add_tokenizer_model("llama")
    for name, (data, kind) in pair.converted.items():
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _processor_milliseconds(command: list, code: int = 0) -> float:
    """User and system time on all cores. Unlike the time on the clock, it leaves out a cast's wait for the disk."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if run.returncode != code:
        raise SystemExit(f"{' '.join(map(str, command))} gave {run.returncode}:\n{run.stdout}{run.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def _measure(title: str, program: Path, scratch: Path, runs: int) -> list[Result]:
    folder, converted = scratch / "model", scratch / "model.gguf"
    write(PAIRS[title](), folder, converted)
    cast = [program, "cast", "--tensor", "*", "--yes", "--json"]
    jobs = {
        "compare": ([program, "compare", converted, folder], 1),
        "cast onto the GGUF": ([*cast, folder, converted, "-o", scratch / "result.gguf"], 0),
        "cast from the GGUF": ([*cast, converted, folder, "-o", scratch / "result"], 0),
    }
    reading: list[float] = []
    times: dict[str, list[float]] = {job: [] for job in jobs}
    for _ in range(runs):
        measure.settle(folder / "model.safetensors", converted)
        reading.append(sum(_processor_milliseconds([program, "stats", side]) for side in (folder, converted)))
        for job, (command, code) in jobs.items():
            times[job].append(_processor_milliseconds(command, code))
    memory = [max(measure.peak_mebibytes(command, code) for command, code in jobs.values())]
    return [
        *(Result(f"{title}: {job}", "ms", ours, 3, "stats of both", reading) for job, ours in times.items()),
        Result(f"{title}: peak resident", "MiB", memory, 128),
    ]


def results(program: Path, folder: Path, runs: int) -> list[Result]:
    found = []
    for title in PAIRS:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            found += _measure(title, program, Path(scratch), runs)
    return found
