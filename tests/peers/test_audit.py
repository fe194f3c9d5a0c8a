"""Real checkpoints raise no false alarm, and real damage to them is seen."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.peers import hub
from tests.peers.programs import weightsmith


def statuses(audit: dict) -> dict[str, str]:
    return {name: family["status"] for name, family in audit["families"].items()}


@pytest.mark.parametrize(
    ("repository", "towers"), [(hub.WHISPER, {"audio_tower"}), (hub.VISION, {"vision_tower", "projector"})]
)
def test_a_published_model_passes(repository, towers):
    (audit,) = weightsmith("audit", hub.snapshot(repository), "--deep", "--strict")["models"]
    assert audit["findings"] == []
    assert set(statuses(audit).values()) == {"preserved"}
    assert towers == statuses(audit).keys() & {"vision_tower", "audio_tower", "projector"}


def test_numpys_rounding_preserves_a_tower_and_one_step_more_does_not(tmp_path):
    source = hub.snapshot(hub.WHISPER)
    shutil.copyfile(source / "config.json", tmp_path / "config.json")
    tensors = {
        name: (values * 1.001).astype(np.float32) for name, values in load_file(source / "model.safetensors").items()
    }
    # The published values are F16 already, so they are moved off its grid first.
    save_file(tensors, reference := tmp_path.parent / "whisper.safetensors")
    halves = {name: values.astype(np.float16) for name, values in tensors.items()}
    save_file(halves, tmp_path / "model.safetensors")
    (audit,) = weightsmith("audit", tmp_path, "--reference", reference, "--strict")["models"]
    assert set(statuses(audit).values()) == {"preserved"}
    assert audit["families"]["audio_tower"]["rounded"]

    halves[name := "model.encoder.layers.2.fc1.weight"].view(np.uint16)[7, 7] ^= 1
    save_file(halves, tmp_path / "model.safetensors")
    (audit,) = weightsmith("audit", tmp_path, "--reference", reference, code=1)["models"]
    assert statuses(audit)["audio_tower"] == "changed"
    assert [finding["tensors"] for finding in audit["findings"]] == [[name]]


def test_llama_cpps_quantization_against_its_source(instruct_q4, instruct):
    (audit,) = weightsmith("audit", instruct_q4, "--reference", instruct, "--deep")["models"]
    assert statuses(audit) == {"language_model": "quantized", "embeddings": "quantized", "norms": "preserved"}
    # Rows of 576 values fit no K type, so llama.cpp fell back for most of them.
    assert [finding["rule"] for finding in audit["findings"]] == ["file_type"]
