"""Measures Weightsmith beside its peers. Run it with ./dev bench."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.bench import (
    adapter,
    audit,
    convert,
    fit,
    generate,
    kernels,
    measure,
    pack,
    quantize,
    report,
    scale,
    transposed,
)
from tests.bench.report import Result
from tests.peers import ggml_reader

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build" / "bench"


@dataclass
class Setup:
    programs: Path
    model: Path
    head: Path
    output: Path
    runs: int


def cast_and_export(setup: Setup) -> list[Result]:
    cast = [setup.programs / "weightsmith-cli", "cast", setup.head, setup.model, "-o", setup.output]
    copy = setup.output.with_name("copy.gguf")
    ours, peer, memory = [], [], []
    for _ in range(setup.runs):
        memory.append(measure.peak_mebibytes(cast))
        setup.output.unlink()

        measure.settle(setup.model, setup.head)
        ours.append(measure.milliseconds(cast))

        # An export drops what it wrote from the page cache, which would slow cp down.
        measure.settle(setup.output)
        peer.append(measure.milliseconds(["cp", setup.output, copy], ["sync", copy]))

        if ggml_reader.read(copy).tensors["output.weight"].type != "Q8_0":
            raise SystemExit("The export lacks the new head.")
        setup.output.unlink()
        copy.unlink()
    return [
        Result("cast and export", "ms", ours, 1.5, "cp and sync", peer),
        Result("cast and export, peak resident", "MiB", memory, 128),
    ]


def info(setup: Setup) -> list[Result]:
    measure.settle(setup.model)
    ggml_open = [sys.executable, "-m", "tests.bench.ggml_open", setup.model]
    ours, peer = [], []
    for _ in range(3 * setup.runs):
        ours.append(measure.milliseconds([setup.programs / "weightsmith-cli", "info", setup.model]))
        peer.append(float(subprocess.check_output(ggml_open, cwd=ROOT)))
    return [Result("info, whole process", "ms", ours, 1, "gguf_init_from_file", peer)]


def drive_once(program: Path, *arguments: Path | str) -> dict:
    """What one of the programs that work the real window printed."""
    environment = os.environ | ({} if os.environ.get("DISPLAY") else {"QT_QPA_PLATFORM": "offscreen"})
    if not program.exists():
        raise SystemExit(f"{program.name} is missing. ./dev bench builds it.")
    # Its standard error is shown only on failure, since the offscreen platform is talkative.
    run = subprocess.run([program, *arguments], env=environment, capture_output=True, text=True)
    if run.returncode != 0:
        raise SystemExit(run.stderr)
    return json.loads(run.stdout)


def drive_window(setup: Setup, program: str, *arguments: Path | str) -> list[dict]:
    runs = []
    for _ in range(setup.runs):
        measure.settle(setup.model, setup.head)
        runs.append(drive_once(setup.programs / program, *arguments))
        setup.output.unlink(missing_ok=True)
    return runs


def window(setup: Setup) -> list[Result]:
    runs = drive_window(setup, "window_bench", setup.model, setup.head, setup.output)
    return [
        Result("window: open until painted", "ms", [run["open_ms"] for run in runs], 150),
        Result("window: longest stall", "ms", [run["longest_stall_ms"] for run in runs], 50),
        Result("window: cancel an export", "ms", [run["cancel_ms"] for run in runs], 200),
    ]


def inspector(setup: Setup) -> list[Result]:
    runs = drive_window(setup, "inspector_bench", setup.head, "lm_head.weight")
    return [
        *(
            Result(f"inspector: first picture, {tab}", "ms", [run[tab]["first_ms"] for run in runs], 200)
            for tab in ("values", "map", "error")
        ),
        Result("inspector: longest stall", "ms", [run["longest_stall_ms"] for run in runs], 50),
        Result("inspector: peak resident", "MiB", [run["peak_mib"] for run in runs], 256),
    ]


MODEL_JOBS = {"cast": cast_and_export, "info": info, "window": window, "inspector": inspector}
JOBS = [*MODEL_JOBS, "audit", "transposed", "scale", "quantize", "convert", "adapter", "plan", "divergence", "codecs"]
JOBS += ["fit", "refit", "pack", "pack-quality"]


def run_on_model(jobs: list[str], runs: int) -> None:
    model, head = generate.inputs(FOLDER)
    print(f"\nModel {model.stat().st_size >> 20} MiB, head {head.stat().st_size >> 20} MiB.")
    print("Medians (least-most) of interleaved runs, with the inputs in the page cache.\n", flush=True)
    results = []
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        setup = Setup(Path(os.environ["WEIGHTSMITH_BIN"]), model, head, Path(scratch) / "result.gguf", runs)
        try:
            for job in jobs:
                results += MODEL_JOBS[job](setup)
        finally:
            print(report.table(results), flush=True)


def run_jobs(jobs: list[str], runs: int) -> None:
    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "weightsmith-cli"
    if model_jobs := [job for job in jobs if job in MODEL_JOBS]:
        run_on_model(model_jobs, runs)
    if "audit" in jobs:
        print(f"\n{report.table(audit.results(program, FOLDER, runs))}", flush=True)
    if "transposed" in jobs:
        print("\nTransposed weights, in processor time on all cores.", flush=True)
        print(f"\n{report.table(transposed.results(program, FOLDER, runs))}", flush=True)
    if "scale" in jobs:
        print(f"\n{report.table(scale.results(program, FOLDER, runs))}", flush=True)
    if "quantize" in jobs:
        print(f"\n{report.table(quantize.speed(program, FOLDER, runs))}", flush=True)
    if "convert" in jobs:
        print(f"\n{report.table(convert.speed(program, FOLDER, runs))}", flush=True)
    if "adapter" in jobs:
        print(f"\n{report.table(adapter.speed(program, FOLDER, runs))}", flush=True)
    if "plan" in jobs:
        figures = [drive_once(program.with_name("plan_bench"), convert.many_tokens(FOLDER)) for _ in range(runs)]
        print(f"\n{report.table(convert.plan_results(figures))}", flush=True)
    if "divergence" in jobs:
        print("\nMean KL divergence of GPT-2 from its F16 form, with its standard error.", flush=True)
        print(f"\n{quantize.divergence_table(FOLDER)}", flush=True)
    if "fit" in jobs:
        print("\nMean KL divergence from F16 on held-out text. The first time of a model includes its probing.")
        for table in fit.divergence_tables(program, FOLDER):
            print(f"\n{table}", flush=True)
    if "refit" in jobs:
        print(f"\n{report.table(fit.speed(program, FOLDER, runs))}", flush=True)
    if "pack" in jobs:
        print(f"\n{report.table(pack.speed(program, FOLDER, runs))}", flush=True)
    if "pack-quality" in jobs:
        print("\nAs multiples of what compressed-tensors' own rounding gives.", flush=True)
        print(f"\n{pack.quality_table(FOLDER)}", flush=True)
    if "codecs" in jobs:
        print("\nKernels on one core: how many times faster than ggml, as medians of interleaved runs.")
        for table in kernels.tables(runs):
            print(f"\n{table}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Measures Weightsmith beside its peers.")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)} (default: all)")
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="runs (default: 5; info and decoding: 3 N)")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if unknown := [job for job in arguments.jobs if job not in JOBS]:
        parser.error(f"there is no job {unknown[0]}; choose from {', '.join(JOBS)}")

    print(f"{report.machine()}.", flush=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        # The programs log each export, and remember recent files and probes.
        os.environ.update({f"XDG_{kind}_HOME": f"{scratch}/{kind.lower()}" for kind in ("DATA", "CONFIG", "CACHE")})
        run_jobs(arguments.jobs or JOBS, arguments.runs)


if __name__ == "__main__":
    main()
