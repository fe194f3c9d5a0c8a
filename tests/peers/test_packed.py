"""Checkpoints that each scheme's own library wrote decode to that library's values."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.peers.programs import torch_python, weightsmith

CHECKPOINTS = {
    "compressed_tensors": 25,
    "bitsandbytes": 5,
    "mlx": 9,
    "transformers": 4,
    "modelopt": 3,
    "gptqmodel": 10,
    "autoawq": 1,
    "older_compressed_tensors": 3,
}


@pytest.fixture(scope="module")
def packed(tmp_path_factory) -> Path:
    """LIBRARY/SCHEME-CASE is a checkpoint, and LIBRARY/SCHEME-CASE.values what the library decodes it to."""
    folder = tmp_path_factory.mktemp("packed")
    older = ["older_compressed_tensors", "gptqmodel", "autoawq"]
    current = [library for library in CHECKPOINTS if library not in older]
    # Importing takes most of the time, so two processes share it.
    with ThreadPoolExecutor() as pool:
        other = pool.submit(torch_python, "tests.peers.packers", folder, *older, further="older")
        torch_python("tests.peers.packers", folder, *current)
        other.result()
    return folder


def decoded(model: Path, output: Path) -> dict[str, np.ndarray]:
    weightsmith("export", model, "--type", "F32", "-o", output)
    return load_file(output / "model.safetensors")


def assert_same(ours: np.ndarray, theirs: np.ndarray, title: str) -> None:
    """Some libraries round their result to 16 bits. Nothing else may differ."""
    np.testing.assert_array_equal(
        ours.astype(theirs.dtype).astype(np.float32), theirs.astype(np.float32), title, strict=True
    )


@pytest.mark.parametrize("library", CHECKPOINTS)
def test_decodes_to_the_librarys_values(packed, library, tmp_path):
    checkpoints = sorted(path for path in (packed / library).iterdir() if path.is_dir())
    assert len(checkpoints) == CHECKPOINTS[library]
    for checkpoint in checkpoints:
        expected = load_file(checkpoint.with_suffix(".values"))
        info = weightsmith("info", checkpoint)
        schemes = {tensor["name"]: tensor["type"] for tensor in info["tensors"] if "parts" in tensor}
        assert schemes.keys() == expected.keys()
        assert set(schemes.values()) == set(checkpoint.name.split("-")[0].split("+"))
        assert info["problems"] == []
        # Some cases quantize embeddings or the head on purpose.
        weightsmith("audit", checkpoint, "--deep", "--strict", "--allow-quantized", "embeddings,lm_head")

        values = decoded(checkpoint, tmp_path / checkpoint.name)
        assert values.keys() == {tensor["name"] for tensor in info["tensors"]}
        for name, theirs in expected.items():
            assert np.unique(theirs.astype(np.float32)).size > 8
            assert_same(values[name], theirs, f"{checkpoint.name}: {name}")

        copy = tmp_path / f"{checkpoint.name}-copy"
        weightsmith("export", checkpoint, "-o", copy)
        assert (copy / "model.safetensors").read_bytes() == (checkpoint / "model.safetensors").read_bytes()


def write_adapter(folder: Path, shapes: dict) -> dict[str, np.ndarray]:
    """Returns what it adds to each weight."""
    noise, factors, changes = np.random.default_rng(0), {}, {}
    for name, (rows, columns) in shapes.items():
        up, down = (noise.standard_normal(shape, np.float32) / 16 for shape in ((rows, 2), (2, columns)))
        module = f"base_model.model.{name.removesuffix('.weight')}"
        factors |= {f"{module}.lora_A.weight": down, f"{module}.lora_B.weight": up}
        changes[name] = 3 * up @ down
    folder.mkdir()
    save_file(factors, folder / "adapter_model.safetensors")
    (folder / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA", "r": 2, "lora_alpha": 6}))
    return changes


@pytest.mark.parametrize("library", CHECKPOINTS)
def test_an_adapter_is_added_to_the_decoded_values(packed, library, tmp_path):
    for checkpoint in (path for path in (packed / library).iterdir() if path.is_dir()):
        adapter, fused = (tmp_path / f"{checkpoint.name}-{part}" for part in ("adapter", "fused"))
        before = decoded(checkpoint, tmp_path / checkpoint.name)
        names = [name for name in load_file(checkpoint.with_suffix(".values")) if before[name].ndim == 2]
        if not names:
            continue
        # Every other one, so that some stay packed.
        changes = write_adapter(adapter, {name: before[name].shape for name in sorted(names)[::2]})
        weightsmith("cast", adapter, checkpoint, "--quant", "F32", "-o", fused)
        after = decoded(fused, tmp_path / f"{fused.name}-values")
        assert after.keys() == before.keys()
        for name, values in before.items():
            expected = values + changes.get(name, 0)
            np.testing.assert_allclose(after[name], expected, rtol=1e-6, atol=1e-7, err_msg=f"{checkpoint}: {name}")


def test_each_component_of_a_pipeline_is_decoded_by_its_own_config(packed, tmp_path):
    checkpoints = {f"{path.parent.name}-{path.name}": path for path in packed.glob("*/*") if path.is_dir()}
    assert len(checkpoints) == sum(CHECKPOINTS.values())
    for component, checkpoint in checkpoints.items():
        shutil.copytree(checkpoint, tmp_path / "pipeline" / component)
    (tmp_path / "pipeline" / "model_index.json").write_text("{}")

    weightsmith("export", tmp_path / "pipeline", "--type", "F32", "-o", tmp_path / "plain")
    for component, checkpoint in checkpoints.items():
        values = load_file(tmp_path / "plain" / component / "model.safetensors")
        for name, theirs in load_file(checkpoint.with_suffix(".values")).items():
            assert_same(values[name], theirs, f"{component}: {name}")
        assert "quantization" not in (tmp_path / "plain" / component / "config.json").read_text()


def test_transformers_loads_a_cast_and_a_decoded_checkpoint(packed, tmp_path):
    model = packed / "compressed_tensors" / "INT4-symmetric"
    name = "model.layers.0.mlp.down_proj.weight"
    voice = np.random.default_rng(0).normal(0, 0.02, (128, 384)).astype(ml_dtypes.bfloat16)
    save_file({name: voice}, tmp_path / "voice.safetensors")
    weightsmith("cast", tmp_path / "voice.safetensors", model, "-o", tmp_path / "cast")
    plain = decoded(model, tmp_path / "plain")

    torch_python("tests.peers.packers.load", tmp_path / "cast", tmp_path / "plain")
    for result, expected in (("plain", plain), ("cast", plain | {name: voice.astype(np.float32)})):
        loaded = load_file(tmp_path / f"{result}.loaded")
        assert loaded.keys() == expected.keys()
        for key, values in expected.items():
            assert_same(values, loaded[key], f"{result}: {key}")
