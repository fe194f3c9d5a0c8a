"""Each architecture converts to what llama.cpp's converter writes, and runs as it does in transformers."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.peers import hub
from tests.peers.conversions import assert_same_keys, assert_same_tensors, distance, draw_picture, keys_of
from tests.peers.programs import complete, llama, torch_python, weightsmith
from tests.peers.saved_designs import DESIGNS

SEEING = [name for name, design in DESIGNS.items() if design.sees]
AGREEMENT = 0.005
# llama.cpp's converter misses two lists of layers, and llama.cpp would strip spaces in a model called Phi3.
CORRECTED = {
    "glm4-moe-lite": {"leading_dense_block_count": 1},
    "qwen35-text": {"full_attention_interval": 2},
    "phi3": {"general.name": "Phi 3"},
}


@functools.cache
def converted(folder: Path) -> Path:
    output = folder.parent / f"ours-{folder.name}.gguf"
    result = weightsmith("convert", folder, "-o", output)
    assert result.get("vision_tower") == ("preserved" if DESIGNS[folder.name].sees else None)
    assert not [notice for notice in result["notices"] if "audit against" in notice]
    return output


def projector_of(model: Path) -> Path:
    return model.with_name(f"mmproj-{model.name}")


def description(model: Path, picture: Path, *options) -> str:
    files = ("-m", model, "--mmproj", projector_of(model), "--image", picture)
    return llama("mtmd-cli", *files, "--temp", 0, "-t", 1, "--no-warmup", "--fit", "off", *options)


@pytest.mark.parametrize("name", DESIGNS)
def test_tensors_and_keys_are_those_of_their_converter(saved, name):
    ours, theirs = converted(saved / name), saved / f"theirs-{name}.gguf"
    assert_same_tensors(ours, theirs)
    assert_same_keys(ours, theirs, CORRECTED.get(name))


@pytest.mark.parametrize("name", SEEING)
def test_so_are_those_of_the_mmproj_and_llama_cpp_sees_the_same_with_it(saved, tmp_path, name):
    ours, theirs = converted(saved / name), saved / f"theirs-{name}.gguf"
    assert_same_tensors(projector_of(ours), projector_of(theirs))
    assert_same_keys(projector_of(ours), projector_of(theirs))
    options = ("-p", "What is it?", "-n", 12, "--jinja", "--ignore-eos", "--image-max-tokens", 280, "-c", 1024)
    picture = draw_picture(tmp_path / "picture.ppm")
    assert description(ours, picture, *options) == description(theirs, picture, *options) != ""


@pytest.mark.parametrize("name", DESIGNS)
def test_llama_cpp_predicts_what_transformers_does(saved, name):
    assert distance(converted(saved / name), np.load(saved / f"{name}.npy")) < AGREEMENT


@pytest.mark.parametrize(
    ("name", "module", "spoil"),
    [
        ("llama", "layers.1.self_attn.k_proj.weight", lambda rows: np.roll(rows, 1, axis=0)),
        ("gemma3-text", "layers.3.self_attn.q_norm.weight", lambda values: values - 1),
        ("qwen35-text", "layers.0.linear_attn.in_proj_b.weight", lambda rows: rows[[0, 3, 1, 4, 2, 5]]),
    ],
)
def test_a_wrong_order_or_shift_in_one_tensor_would_show(saved, tmp_path, name, module, spoil):
    folder = shutil.copytree(saved / name, tmp_path / name)
    tensors = load_file(folder / "model.safetensors")
    tensors[f"model.{module}"] = np.ascontiguousarray(spoil(tensors[f"model.{module}"]))
    save_file(tensors, folder / "model.safetensors")
    assert distance(converted(folder), np.load(saved / f"{name}.npy")) > 4 * AGREEMENT


@pytest.mark.parametrize("name", DESIGNS)
def test_the_audit_pairs_their_files_with_the_folder(saved, name):
    def findings(*arguments) -> list[str]:
        report = weightsmith("audit", *arguments)["models"][0]
        return [each["message"] for each in report["findings"] if each["severity"] != "info"]

    # The ids of the tokens for pictures are still the defaults.
    assert all("the embeddings have only 500 rows" in message for message in findings(saved / name))
    model = converted(saved / name) if name == "glm4-moe-lite" else saved / f"theirs-{name}.gguf"
    lost = ["MTP: tensors of the reference are missing. Some converters drop them."] if name == "deepseek-v3" else []
    assert findings(model, "--reference", saved / name) == lost


def test_a_config_that_leaves_out_its_defaults_gives_the_same_file(saved, tmp_path):
    folders = [shutil.copytree(saved / name, tmp_path / name) for name in DESIGNS]
    torch_python("tests.peers.sparse_configs", *folders)
    for folder in folders:
        assert "attention_dropout" not in (folder / "config.json").read_text()
        assert keys_of(converted(folder)) == keys_of(converted(saved / folder.name)), folder.name
        if DESIGNS[folder.name].sees:
            assert keys_of(projector_of(converted(folder))) == keys_of(projector_of(converted(saved / folder.name)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory) -> Path:
    """SmolLM2 and SmolVLM under their own names, with their converter's BF16 files beside them."""
    folder = tmp_path_factory.mktemp("trained")
    for repository in (hub.INSTRUCT, hub.VISION):
        (folder / repository.partition("/")[2]).symlink_to(hub.snapshot(repository))
    torch_python("tests.peers.their_converter", "bf16", *folder.iterdir())
    return folder


def test_smollm_converts_as_with_their_converter_and_answers_quantized(trained, tmp_path):
    source, output = trained / "SmolLM2-135M-Instruct", tmp_path / "model.gguf"
    weightsmith("convert", source, "-o", output)
    assert_same_tensors(output, trained / f"theirs-{source.name}.gguf")
    assert_same_keys(output, trained / f"theirs-{source.name}.gguf")
    weightsmith("quantize", output, "Q4_K_M", "-o", tmp_path / "twice.gguf")
    weightsmith("convert", source, "Q4_K_M", "-o", tmp_path / "once.gguf")
    assert_same_tensors(tmp_path / "once.gguf", tmp_path / "twice.gguf")
    assert "Paris" in complete(tmp_path / "once.gguf", "The capital of France is")


def test_smolvlm_describes_a_picture_as_with_their_files(trained, tmp_path):
    source, ours = trained / "SmolVLM-256M-Instruct", tmp_path / "model.gguf"
    theirs = trained / f"theirs-{source.name}.gguf"
    assert weightsmith("convert", source, "-o", ours)["vision_tower"] == "preserved"
    for path, reference in ((ours, theirs), (projector_of(ours), projector_of(theirs))):
        assert_same_tensors(path, reference)
        datasets = {key: value for key, value in keys_of(path).items() if "dataset" in key and "repo_url" in key}
        assert all("/datasets/" in address for address in datasets.values())
        assert_same_keys(path, reference, datasets | {"general.size_label": "163M" if path == ours else "94M"})
    # Without its tiles the picture takes one pass through the tower, and this llama.cpp is slow with BF16.
    for model in (ours, theirs):
        small, untiled = tmp_path / f"small-{model.name}", tmp_path / f"untiled-{model.name}"
        weightsmith("quantize", model, "F32", "-o", small)
        weightsmith("edit", projector_of(model), "--set=clip.vision.preproc_image_size=512", "-o", untiled)
        weightsmith("quantize", untiled, "F32", "--towers", "-o", projector_of(small))
    picture, options = draw_picture(tmp_path / "picture.ppm"), ("-p", "Describe the picture.", "-n", 24, "-t", 2)
    text = description(tmp_path / f"small-{ours.name}", picture, *options)
    print(text)
    assert "red" in text
    assert text == description(tmp_path / f"small-{theirs.name}", picture, *options)
