"""Quantizing a folder for vLLM, beside a plain copy and beside llm-compressor."""

import shutil
import tempfile
from pathlib import Path

from tests.bench import measure
from tests.bench.convert import llama_folder
from tests.bench.report import Result, markdown
from tests.peers import hub
from tests.peers.packing_figures import SCHEMES, compare_with_library
from tests.peers.programs import torch_python, weightsmith

# llm-compressor's names for our schemes. FP8 is held against a copy.
THEIRS = {"FP8": "", "NVFP4": "NVFP4A16", "INT4": "W4A16"}


def _types(folder: Path) -> dict[str, str]:
    return {tensor["name"]: tensor["type"] for tensor in weightsmith("info", folder)["tensors"]}


def _their_seconds(source: Path, scheme: str, ours: Path) -> float:
    theirs = ours.with_name("theirs")
    if not THEIRS[scheme]:
        seconds = measure.milliseconds(["cp", "-r", source, theirs], ["sync", theirs / "model.safetensors"]) / 1000
    else:
        arguments = (source, THEIRS[scheme], theirs)
        printed = torch_python("tests.bench.their_packing", *arguments, further="compressor", timeout=1800)
        seconds = float(printed.split()[-1])
        if _types(ours) != _types(theirs):
            raise SystemExit(f"llm-compressor has packed other tensors in {scheme}.")
    shutil.rmtree(theirs)
    return seconds


def speed(program: Path, folder: Path, runs: int) -> list[Result]:
    source = llama_folder(folder)
    results = []
    for scheme, their_name in THEIRS.items():
        times, their_times, memory = [], [], []
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            ours = Path(scratch) / "ours"
            command: list = [program, "quantize", source, scheme, "-o", ours]
            for _ in range(runs):
                memory.append(measure.peak_mebibytes(command))
                shutil.rmtree(ours)
                measure.settle(source / "model.safetensors")
                times.append(measure.milliseconds(command) / 1000)
                measure.settle(source / "model.safetensors")
                their_times.append(_their_seconds(source, scheme, ours))
                shutil.rmtree(ours)
        limit, peer = (0.2, "llm-compressor") if their_name else (1.5, "cp and sync")
        results.append(Result(f"pack as {scheme}", "s", times, limit, peer, their_times))
        results.append(Result(f"pack as {scheme}, peak resident", "MiB", memory, 128))
    return results


def quality_table(folder: Path) -> str:
    rows = [["model", "scheme", "matrices", "RMSE", "worst matrix", "KL", "KL of theirs", "ratio"]]
    for repository in (hub.INSTRUCT, hub.VISION):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            found = compare_with_library(hub.snapshot(repository), Path(scratch), 32, [*SCHEMES, "INT4_G64"])
        for scheme, each in found.items():
            if each.faults:
                raise SystemExit(f"{repository} in {scheme}: {each.faults}")
            figures = [f"{each.error:.3f}×", f"{each.worst_error:.3f}×", f"{each.ours:.4f}", f"{each.theirs:.4f}"]
            ratio = f"{each.ours / each.theirs:.2f}× ± {each.standard_error / each.theirs:.2f}"
            rows.append([repository.rpartition("/")[2], scheme, str(each.matrices), *figures, ratio])
    return markdown(rows)
