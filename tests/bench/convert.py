"""Converting a folder, beside llama.cpp's converter and quantizer, and beside a plain copy."""

import json
import shutil
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tests.bench import generate, measure
from tests.bench.quantize import THREADS, require_same_types
from tests.bench.report import Result
from tests.peers.programs import llama, torch_python, write_outline
from tests.peers.vocabularies import rebuild_tokenizers


def _write_folder(folder: Path, case: str, config: dict) -> None:
    """A model of noise in BF16, with a real tokenizer."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        rebuild_tokenizers(Path(scratch), [case], is_tuned=False)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(Path(scratch) / case, folder)
    noise = (np.random.default_rng(0).standard_normal(1 << 22, np.float32) * 0.02).astype(ml_dtypes.bfloat16)
    shapes = write_outline(folder, json.loads((folder / "config.json").read_text()) | config)
    save_file({name: np.resize(noise, shape) for name, shape in shapes.items()}, folder / "model.safetensors")


def llama_folder(folder: Path) -> Path:
    sizes = {"hidden_size": generate.WIDTH, "intermediate_size": generate.FEED_FORWARD, "head_dim": 64}
    sizes |= {"num_hidden_layers": generate.LAYERS, "vocab_size": generate.TOKENS, "tie_word_embeddings": False}
    sizes |= {"num_attention_heads": generate.HEADS, "num_key_value_heads": generate.KEY_HEADS}
    config = sizes | {"architectures": ["LlamaForCausalLM"]}
    return generate.made(folder / "llama-BF16", lambda path: _write_folder(path, "llama3", config))


def many_tokens(folder: Path) -> Path:
    """As many tensors and tokens as Gemma 3 27B has. Their size does not bear on a plan."""
    config = {"num_hidden_layers": 62, "hidden_size": 256, "intermediate_size": 256, "head_dim": 256}
    config |= {"query_pre_attn_scalar": 256}
    return generate.made(folder / "gemma-BF16", lambda path: _write_folder(path, "gemma3", config))


def _their_way(source: Path, output: Path) -> None:
    torch_python("tests.peers.their_converter", "bf16", source)
    llama("quantize", source.with_name(f"theirs-{source.name}.gguf"), output, "Q4_K_M", THREADS)


def speed(program: Path, folder: Path, runs: int) -> list[Result]:
    source = llama_folder(folder)
    weights = source / "model.safetensors"
    quantized, their_times, memory, plain, copies = [], [], [], [], []
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        ours, theirs = Path(scratch) / "ours.gguf", Path(scratch) / "theirs.gguf"
        command: list = [program, "convert", source, "-o", ours, "--threads", str(THREADS)]
        for _ in range(runs):
            memory.append(measure.peak_mebibytes([*command, "Q4_K_M"]))
            ours.unlink()
            measure.settle(weights)
            quantized.append(measure.milliseconds([*command, "Q4_K_M"]) / 1000)
            if list(Path(scratch).iterdir()) != [ours]:
                raise SystemExit("The conversion left more than its result.")
            measure.settle(weights)
            their_times.append(measure.seconds(lambda: _their_way(source, theirs)))
            require_same_types(ours, theirs)
            for path in (ours, theirs, source.with_name(f"theirs-{source.name}.gguf")):
                path.unlink()

            measure.settle(weights)
            plain.append(measure.milliseconds(command))
            ours.unlink()
            measure.settle(weights)
            copies.append(measure.milliseconds(["cp", weights, theirs], ["sync", theirs]))
            theirs.unlink()
    return [
        Result("convert to Q4_K_M", "s", quantized, 0.05, "converter and llama-quantize", their_times),
        Result("convert to Q4_K_M, peak resident", "MiB", memory, 256),
        Result("convert to BF16", "ms", plain, 1.5, "cp and sync", copies),
    ]


def plan_results(runs: list[dict]) -> list[Result]:
    return [
        Result("window: a folder's plan, 262,144 tokens", "ms", [run["plan_ms"] for run in runs], 1000),
        Result("window: longest stall meanwhile", "ms", [run["longest_stall_ms"] for run in runs], 50),
    ]
