"""Runs weightsmith-cli, llama.cpp's programs, and scripts that need torch."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file


def _run(
    program: Path, arguments: tuple, code: int = 0, env: dict | None = None, timeout: int = 300
) -> subprocess.CompletedProcess:
    command = [str(word) for word in (program, *arguments)]
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        env=env,
    )
    assert done.returncode == code, f"{' '.join(command)} gave {done.returncode}:\n{done.stderr[-3000:]}"
    return done


def weightsmith(*arguments, code: int = 0) -> dict:
    """Returns the JSON result. Nobody answers questions, so one that is raised gives exit code 3."""
    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "weightsmith-cli"
    return json.loads(_run(program, (*arguments, "--json"), code).stdout)


def window_job(*arguments, code: int = 0) -> str:
    """What tests/peers/window_jobs.cpp prints."""
    return _run(Path(os.environ["WEIGHTSMITH_BIN"]) / "window_jobs", arguments, code).stdout


def outline(model: Path, naming: str) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """The shapes of the required and of the optional tensors that the model's settings imply."""
    shapes: dict[str, dict[str, list[int]]] = {"required": {}, "optional": {}}
    for line in _run(Path(os.environ["WEIGHTSMITH_BIN"]) / "print_outline", (model, naming)).stdout.splitlines():
        name, presence, *sizes = line.split()
        shapes[presence][name] = [int(size) for size in sizes]
    return shapes["required"], shapes["optional"]


def write_outline(folder: Path, config: dict) -> dict[str, list[int]]:
    """Makes a folder with this config, and returns the shapes of the tensors that it needs."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file({"unused": np.zeros(1, np.float32)}, folder / "model.safetensors")
    required, optional = outline(folder, "safetensors")
    return required | ({} if config.get("tie_word_embeddings") else {"lm_head.weight": optional["lm_head.weight"]})


def llama(program: str, *arguments, log: bool = False) -> str:
    """Returns what the program prints, or with `log` its stderr."""
    drain = (Path(os.environ["WEIGHTSMITH_BIN"]) / "libllama_drain.so").resolve(strict=True)
    env = os.environ | {"LD_PRELOAD": str(drain)}
    done = _run(Path(os.environ["WEIGHTSMITH_LLAMA"]) / "bin" / f"llama-{program}", arguments, env=env)
    return done.stderr if log else done.stdout


def torch_python(module: str, *arguments, further: str = "", timeout: int = 300) -> str:
    """Runs a module of ours in the environment that has torch, transformers and the quantization libraries.

    `further` names a folder there whose packages go first: "older" or "compressor".
    """
    prefix = Path(os.environ["WEIGHTSMITH_TORCH"])
    paths = [Path(__file__).parents[2], *([prefix / further] if further else [])]
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "TORCHDYNAMO_DISABLE": "1",
        "USE_HUB_KERNELS": "0",
    }
    return _run(prefix / "bin" / "python", ("-m", module, *arguments), env=env, timeout=timeout).stdout


def complete(model: Path, prompt: str, tokens: int = 16, *further) -> str:
    """The greedy continuation of the prompt. pytest shows it under -rP."""
    # With one thread, llama.cpp does not spin on a machine that is busy with something else.
    options = ("-no-cnv", "--temp", 0, "--no-display-prompt", "--no-warmup", "-c", 256, "-t", 1, "--fit", "off")
    text = llama("completion", "-m", model, "-p", prompt, "-n", tokens, *options, *further).rstrip()
    print(f"{model.name}: {prompt!r} -> {text!r}")
    return text


def logits(model: Path, prompt: str = "The quick fox", *further) -> np.ndarray:
    """What llama.cpp predicts after the prompt."""
    folder = model.with_suffix(".logits")
    options = ("--no-warmup", "-c", 256, "-t", 1, "--fit", "off", "--save-logits", "--logits-output-dir", folder)
    llama("debug", "-m", model, "-p", prompt, *options, *further)
    return np.fromfile(folder / f"llamacpp-{model.stem}.bin", np.float32)
