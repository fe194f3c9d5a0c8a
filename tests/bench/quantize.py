"""Requantizing beside llama-quantize: the time and memory of a large model, and the divergence of a trained one."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

from tests.bench import generate, measure, report
from tests.bench.report import Result
from tests.peers import convert, ggml_reader, hub
from tests.peers.programs import llama, weightsmith

THREADS = len(os.sched_getaffinity(0))
PRESETS = ("Q4_K_M", "Q2_K", "Q3_K_M", "Q5_K_M", "Q6_K", "IQ4_XS", "Q4_0")
MOST_DIVERGENCE = 1.02

# llama-perplexity scores the second half of each chunk.
CONTEXT, CALIBRATION_CHUNKS, EVALUATION_CHUNKS = 128, 64, 48
_RUN = ("-c", CONTEXT, "-t", THREADS, "--fit", "off")
_LICENCES = ("Apache-2.0", "Artistic", "CC0-1.0", "GFDL-1.3", "GPL-3", "MPL-2.0")


def require_same_types(ours: Path, theirs: Path) -> None:
    first, second = ({name: t.type for name, t in ggml_reader.read(path).tensors.items()} for path in (ours, theirs))
    if differences := sorted(first.items() ^ second.items()):
        raise SystemExit(f"{ours.name} and {theirs.name} differ in their types: {differences[:6]}")


def speed(program: Path, folder: Path, runs: int) -> list[Result]:
    model = generate.unquantized(folder)
    times, peer_times, memory = [], [], []
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        ours, theirs = Path(scratch) / "ours.gguf", Path(scratch) / "theirs.gguf"
        command: list = [program, "quantize", model, "Q4_K_M", "-o", ours, "--threads", str(THREADS)]
        for _ in range(runs):
            memory.append(measure.peak_mebibytes(command))
            ours.unlink()
            measure.settle(model)
            times.append(measure.milliseconds(command) / 1000)
            measure.settle(model)
            peer_times.append(measure.seconds(lambda: llama("quantize", model, theirs, "Q4_K_M", THREADS)))
            require_same_types(ours, theirs)
            ours.unlink()
            theirs.unlink()
    return [
        Result("quantize to Q4_K_M", "s", times, 0.1, "llama-quantize", peer_times),
        Result("quantize, peak resident", "MiB", memory, 256),
    ]


def _passages(text: str, count: int) -> str:
    """Evenly spread passages of about one chunk each, since a run reads only the start of its file."""
    words = text.split()
    starts = (len(words) * index // count for index in range(count))
    return "\n\n".join(" ".join(words[start : start + CONTEXT * 7 // 8]) for start in starts)


@dataclass
class Divergence:
    mean: float
    error: float  # the standard error over tokens

    def __str__(self) -> str:
        return f"{self.mean:.5f} ± {self.error:.5f}"


def divergence_from(logits: Path, model: Path, *options: object) -> Divergence:
    text = llama("perplexity", "-m", model, *options, "--kl-divergence-base", logits, "--kl-divergence")
    found = re.search(r"Mean\s+KLD:\s*(\S+) ±\s*(\S+)", text)
    if not found:
        raise SystemExit(f"llama-perplexity gave no divergence for {model.name}.")
    return Divergence(float(found[1]), float(found[2]))


class Subject:
    """A trained model in F16, with its importance matrix and its predictions on other text."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.model, self.matrix, self.logits = folder / "F16.gguf", folder / "imatrix.gguf", folder / "F16.logits"

    def prepare(self, repository: str) -> None:
        exact = convert.convert(hub.snapshot(repository), self.folder / "F32.gguf")
        llama("quantize", exact, self.model, "F16")
        exact.unlink()

        calibration, evaluation = self.folder / "calibration.txt", self.folder / "evaluation.txt"
        manual = re.sub(r"[-=*+~]{4,}", "", "\n".join(topics[name] for name in sorted(topics)))
        licences = "\n".join(Path("/usr/share/common-licenses", name).read_text() for name in _LICENCES)
        calibration.write_text(_passages(manual, CALIBRATION_CHUNKS))
        evaluation.write_text(_passages(licences, EVALUATION_CHUNKS))
        common = ("-m", self.model, *_RUN)
        llama("imatrix", *common, "-f", calibration, "--chunks", CALIBRATION_CHUNKS, "--no-ppl", "-o", self.matrix)
        llama(
            "perplexity", *common, "-f", evaluation, "--chunks", EVALUATION_CHUNKS, "--kl-divergence-base", self.logits
        )

    def compare(self, preset: str, uses_importance: bool) -> tuple[Divergence, Divergence]:
        ours, theirs = self.folder / "ours.gguf", self.folder / "theirs.gguf"
        importance = ("--imatrix", self.matrix) if uses_importance else ()
        ours.unlink(missing_ok=True)
        weightsmith("quantize", self.model, preset, "-o", ours, *importance)
        llama("quantize", *importance, self.model, theirs, preset, THREADS)
        require_same_types(ours, theirs)
        return divergence_from(self.logits, ours, *_RUN), divergence_from(self.logits, theirs, *_RUN)


def _divergence_rows(subject: Subject) -> Iterator[list[str]]:
    for preset in PRESETS:
        for uses_importance in (False, True):
            ours, theirs = subject.compare(preset, uses_importance)
            ratio = ours.mean / theirs.mean
            figures = [str(ours), str(theirs), f"{ratio:.3f}×", report.verdict(ratio <= MOST_DIVERGENCE)]
            yield [preset, "yes" if uses_importance else "no", *figures]


def divergence_table(folder: Path) -> str:
    heads = ["preset", "importance", "Weightsmith", "llama-quantize", "ratio", f"at most {MOST_DIVERGENCE}×"]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        subject = Subject(Path(scratch))
        subject.prepare(hub.GPT2)
        return report.markdown([heads, *_divergence_rows(subject)])
