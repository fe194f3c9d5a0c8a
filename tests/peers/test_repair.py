"""transformers gives the source's outputs for a repaired SmolVLM, and llama.cpp loads what the audit passes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.peers import ggml_reader, hub, tiny_models
from tests.peers.programs import llama, torch_python, weightsmith

TOWER = "model.vision_model."


def drop(tensors, _config):
    return {name: values for name, values in tensors.items() if not name.startswith(TOWER)}


def quantize(tensors, config):
    for name in [name for name in tensors if name.startswith(f"{TOWER}encoder") and tensors[name].ndim == 2]:
        values = tensors[name].astype(np.float32)
        scale = np.abs(values).max(axis=1, keepdims=True) / 448
        tensors |= {name: (values / scale).astype(ml_dtypes.float8_e4m3fn), f"{name}_scale": scale}
    weights = {"num_bits": 8, "type": "float", "strategy": "channel", "symmetric": True}
    config["quantization_config"] = {
        "quant_method": "compressed-tensors",
        "format": "float-quantized",
        "quantization_status": "compressed",
        "config_groups": {"group_0": {"targets": ["re:.*vision_model.encoder.*(proj|fc.)$"], "weights": weights}},
    }
    return tensors


def misplace(tensors, _config):
    return {name.replace(TOWER, "model.text_model.vision_model."): values for name, values in tensors.items()}


def keep_language_model(tensors, config):
    text = config["text_config"] | {"architectures": ["LlamaForCausalLM"], "tie_word_embeddings": False}
    config.clear()
    config |= text
    kept = {name: values for name, values in tensors.items() if "text_model" in name or "lm_head" in name}
    return {name.replace("text_model.", ""): values for name, values in kept.items()}


def damaged(source: Path, folder: Path, damage) -> Path:
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors"), copy_function=shutil.copyfile)
    config = json.loads((source / "config.json").read_text())
    save_file(damage(load_file(source / "model.safetensors"), config), folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    return folder


def test_a_repaired_model_gives_the_sources_outputs(tmp_path):
    source = hub.snapshot(hub.VISION)
    results = []
    for damage in (drop, quantize, misplace, keep_language_model):
        model = damaged(source, tmp_path / damage.__name__, damage)
        weightsmith("audit", model, "--reference", source, code=1)
        results.append(tmp_path / f"{damage.__name__}-repaired")
        assert weightsmith("repair", model, "--reference", source, "-o", results[-1])["unmended"] == []
    expected, unrepaired, *repaired = json.loads(
        torch_python("tests.peers.look_at_picture", source, tmp_path / "misplace", *results)
    )
    assert expected["unloaded"] == 0
    assert unrepaired["unloaded"] > 0
    assert repaired == [expected] * len(results)


def test_restored_towers_are_ignored_under_the_paths_that_transformers_gives_them():
    faults = json.loads(torch_python("tests.peers.repair_everywhere").splitlines()[-1])
    print(f"{len(faults)} architectures are repaired.")
    assert len(faults) > 80
    assert {kind: each for kind, each in faults.items() if each} == {}


def loads(model: Path) -> bool:
    try:
        llama("simple", "-m", model, "-n", 1, "The")
    except AssertionError:
        return False
    return True


def passes(model: Path) -> bool:
    program = Path(os.environ["WEIGHTSMITH_BIN"]) / "weightsmith-cli"
    return subprocess.run([program, "audit", model], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("name", [name for name in tiny_models.DESIGNS if name != "smollm3"])
def test_the_audit_fails_a_gguf_when_llama_cpp_refuses_it(tmp_path, name):
    design = tiny_models.DESIGNS[name]
    weights = tiny_models.weights(design)
    whole = tiny_models.write(tmp_path / "whole.gguf", design, weights)
    models = {"whole": whole}
    for tensor, values in weights.items():
        rest = {other: each for other, each in weights.items() if other != tensor}
        models[f"no {tensor}"] = tiny_models.write(tmp_path / f"no-{tensor}.gguf", design, rest)
        longer = weights | {tensor: np.concatenate([values, values])}
        models[f"longer {tensor}"] = tiny_models.write(tmp_path / f"longer-{tensor}.gguf", design, longer)
    for key in ggml_reader.read(whole).keys:
        models[f"no {key}"] = tmp_path / f"no-{key}.gguf"
        weightsmith("edit", whole, "--remove", key, "-o", models[f"no {key}"], "--yes")
    assert loads(whole)
    # llama.cpp runs experts that have lost their gates, as if they were of a kind that has none.
    assert not passes(models.pop("no blk.0.ffn_gate_exps.weight", models["no general.architecture"]))
    assert [case for case, model in models.items() if passes(model) != loads(model)] == []
