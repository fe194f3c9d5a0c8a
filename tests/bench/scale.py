"""Models of ten times the usual size, and headers past the limits. Their tensors are holes in sparse files."""

import json
import resource
import shutil
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gguf
import numpy as np
from safetensors import safe_open

from tests.bench import measure
from tests.bench.report import Result

MEMORY_CAP = 2 * 10**9
MOST_GROWTH = 15  # for ten times the size; caches make even linear work grow a little faster
_STRING, _ARRAY = 8, 9


def _text(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def _start(tensors: int, keys: int) -> bytes:
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def _array_key(name: str, item_type: int, count: int) -> bytes:
    return _text(name) + struct.pack("<IIQ", _ARRAY, item_type, count)


def _sparse(path: Path, header: bytes, hole: int = 0, tail: bytes = b"") -> Path:
    with open(path, "wb") as file:
        file.write(header)
        file.truncate(len(header) + hole)
        file.seek(0, 2)
        file.write(tail)
    return path


def _gguf(path: Path, lengths: list[int], key: bytes = b"", tail: bytes = b"") -> Path:
    """F32 vectors whose lengths are multiples of 8. `tail` is the end of their data."""
    records, offset = [], 0
    for index, length in enumerate(lengths):
        records.append(
            _text(f"blk.{index // 100}.part_{index % 100}.weight") + struct.pack("<IQIQ", 1, length, 0, offset)
        )
        offset += 4 * length
    header = _start(len(lengths), 1 if key else 0) + key + b"".join(records)
    return _sparse(path, header + bytes(-len(header) % 32), offset - len(tail), tail)


def _safetensors(path: Path, lengths: dict[str, int], tail: bytes = b"") -> Path:
    entries, offset = {}, 0
    for name, length in lengths.items():
        entries[name] = {"dtype": "F32", "shape": [length], "data_offsets": [offset, offset + 4 * length]}
        offset += 4 * length
    header = json.dumps(entries).encode()
    return _sparse(path, struct.pack("<Q", len(header)) + header, offset - len(tail), tail)


def _names(first: int, count: int) -> dict[str, int]:
    return {f"model.layers.{index // 100}.part_{index % 100}.weight": 8 for index in range(first, first + count)}


def _with_tokens(folder: Path, count: int) -> Path:
    tokens = b"".join(_text(f"token{index}") for index in range(count))
    return _gguf(folder / "m.gguf", [8], _array_key("tokenizer.ggml.tokens", _STRING, count) + tokens)


def _with_shards(folder: Path, count: int) -> Path:
    weight_map = {}
    for shard in range(count):
        file = _safetensors(folder / f"model-{shard + 1:05}-of-{count:05}.safetensors", _names(20 * shard, 20))
        weight_map |= dict.fromkeys(_names(20 * shard, 20), file.name)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))
    return folder


GROWING: dict[str, tuple[int, Callable[[Path, int], Path]]] = {
    "GGUF tensors": (200_000, lambda folder, count: _gguf(folder / "m.gguf", [8] * count)),
    "safetensors tensors": (200_000, lambda folder, count: _safetensors(folder / "m.safetensors", _names(0, count))),
    "tokens": (2_600_000, _with_tokens),
    "shards": (1000, _with_shards),
}


def _json_header(text: bytes) -> tuple[bytes, int]:
    return struct.pack("<Q", len(text)) + text, 0


# A header, and how many zeros follow it.
PAST_LIMITS: dict[str, Callable[[], tuple[bytes, int]]] = {
    "tensors": lambda: (_start(4_000_001, 0), 1 << 30),
    "keys": lambda: (_start(0, 1_000_001), 1 << 30),
    "a name": lambda: (_start(0, 1) + struct.pack("<Q", 1 << 29), 1 << 30),
    "array items": lambda: (_start(0, 1) + _array_key("a", 0, 64_000_001), 1 << 30),
    "nested arrays": lambda: (_start(0, 1) + _array_key("a", _ARRAY, 1) + struct.pack("<IQ", _ARRAY, 1) * 100_000, 0),
    "GGUF header bytes": lambda: (
        _start(0, 2) + _array_key("a", _STRING, 64_000_000) + bytes(512_000_000) + _array_key("b", _STRING, 64_000_000),
        1 << 30,
    ),
    "safetensors header bytes": lambda: (struct.pack("<Q", 100_000_001) + b"{", 1 << 30),
    "JSON nesting": lambda: _json_header(b'{"a":' + b"[" * 10_000_000),
    "JSON values": lambda: _json_header(b'{"a":[' + b"0," * 40_000_000 + b"0]}"),
    "npy header bytes": lambda: (b"\x93NUMPY\x02\x00" + struct.pack("<I", 1 << 29), 1 << 30),
}


def _growth(program: Path, scratch: Path, runs: int) -> list[Result]:
    def open_and_export(model: Path) -> float:
        output = scratch / "out" / f"result{model.suffix}"
        output.parent.mkdir()
        taken = measure.milliseconds(
            [program, "info", model], [program, "edit", model, "--set", "a:str=b", "-o", output]
        )
        shutil.rmtree(output.parent)
        return taken

    results = []
    for what, (count, write) in GROWING.items():
        large, usual = (write(Path(tempfile.mkdtemp(dir=scratch)), size) for size in (count, count // 10))
        ours, peer = zip(*((open_and_export(large), open_and_export(usual)) for _ in range(runs)), strict=True)
        results.append(
            Result(f"list and export {count:,} {what}", "ms", list(ours), MOST_GROWTH, "a tenth", list(peer))
        )
    return results


def _vast(program: Path, scratch: Path, runs: int) -> Result:
    vast, small = _gguf(scratch / "vast.gguf", [125_000_000] * 1000), _gguf(scratch / "small.gguf", [8] * 1000)
    times = [[measure.milliseconds([program, "info", model]) for model in (vast, small)] for _ in range(5 * runs)]
    return Result("list a sparse 500 GB model", "ms", [t[0] for t in times], 1.2, "32 kB", [t[1] for t in times])


def _refusal(program: Path, scratch: Path, what: str, runs: int) -> Result:
    path = _sparse(scratch / "past-limit", *PAST_LIMITS[what]())
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run = subprocess.run(
            [program, "info", path],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        times.append((time.perf_counter() - start) * 1000)
        if run.returncode != 2 or "limit" not in run.stderr:
            raise SystemExit(f"Too many {what} gave {run.returncode}: {run.stderr}")
    return Result(f"refuse under 2 GB: {what}", "ms", times, 1000)


def _require_far_offsets(program: Path, scratch: Path) -> None:
    """A tensor that lies past 4 GiB goes through both writers, and the formats' own libraries read it."""
    last = np.arange(8, dtype=np.float32)
    source = _gguf(scratch / "far.gguf", [(1 << 30) + 8, 8], tail=last.tobytes())
    middle, end = scratch / "far.safetensors", scratch / "again.gguf"
    for step in ((source, "-o", middle), (middle, "-o", end)):
        subprocess.run([program, "export", *step, "--verify"], check=True, capture_output=True)
    with safe_open(middle, "numpy") as file:
        found = [file.get_tensor("blk.0.part_1.weight"), gguf.GGUFReader(end).tensors[1].data]
    if not all(np.array_equal(values, last) for values in found):
        raise SystemExit(f"A tensor past 4 GiB came back as {found}.")
    print("A tensor past 4 GiB survives an export in both formats.", flush=True)


def results(program: Path, folder: Path, runs: int) -> list[Result]:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        found = [*_growth(program, scratch, runs), _vast(program, scratch, runs)]
        found += [_refusal(program, scratch, what, runs) for what in PAST_LIMITS]
        _require_far_offsets(program, scratch)
        return found
