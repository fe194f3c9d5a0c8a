"""Holds a conversion against llama.cpp's converter, and against what transformers predicts."""

from pathlib import Path

import gguf
import numpy as np

from tests.peers import ggml_reader
from tests.peers.programs import logits
from tests.peers.saved_designs import PROMPT

# These are the intended differences, which docs/converting.md explains. Keys go without their architecture.
ONLY_THEIRS = {"general.basename", "general.finetune", "general.version", "general.organization"}
ONLY_THEIRS |= {"general.base_model.1.version"}
ONLY_OURS = {
    *("weightsmith.history", "vocab_size", "attention.key_length", "attention.value_length"),
    *("attention.sliding_window_pattern", "expert_gating_func", "attention.q_lora_rank"),
    *("rope.scaling.type", "rope.scaling.attn_factor", "vision.spatial_merge_size"),
    *(f"tokenizer.ggml.{name}" for name in ("add_bos_token", "add_eos_token", "add_space_prefix")),
    *(f"tokenizer.ggml.{name}_token_id" for name in ("eot", "eom", "unknown")),
}


def keys_of(path: Path) -> dict:
    fields = gguf.GGUFReader(path).fields
    prefix = f"{fields['general.architecture'].contents()}."
    return {key.removeprefix(prefix): field.contents() for key, field in fields.items() if not key.startswith("GGUF.")}


def assert_same_keys(ours: Path, theirs: Path, changed: dict | None = None) -> None:
    """`changed` has our value where theirs is wrong."""
    found, expected = keys_of(ours), keys_of(theirs) | (changed or {})
    assert {key: value for key, value in found.items() if key in expected or key not in ONLY_OURS} == {
        key: value for key, value in expected.items() if key not in ONLY_THEIRS
    }


def assert_same_tensors(ours: Path, theirs: Path) -> None:
    found, expected = ggml_reader.read(ours).tensors, ggml_reader.read(theirs).tensors
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        if name.endswith(("ssm_a", "rope_freqs.weight")):
            # Two libraries round an exponential differently.
            np.testing.assert_allclose(found[name].values(), tensor.values(), rtol=1e-6, err_msg=name)
        elif (name, tensor.type) == ("mm.input_projection.weight", "F16"):
            np.testing.assert_array_equal(found[name].values().astype(np.float16), tensor.values())
        else:
            assert found[name] == tensor, name


def logits_of(model: Path, *further) -> np.ndarray:
    """llama.cpp's cache is F32 here, so it rounds little."""
    return logits(model, PROMPT, "-ctk", "f32", "-ctv", "f32", "-fa", "off", *further)


def distance(model: Path, expected: np.ndarray, *further) -> float:
    """How far llama.cpp's logits are from these, relative to their size."""
    return float(np.linalg.norm(logits_of(model, *further) - expected) / np.linalg.norm(expected))


def draw_picture(path: Path) -> Path:
    """A red disc on white, beside a blue square."""
    rows, columns = np.mgrid[:192, :256]
    pixels = np.full((192, 256, 3), 255, np.uint8)
    pixels[(rows - 96) ** 2 + (columns - 70) ** 2 < 50**2] = (220, 20, 20)
    pixels[56:136, 150:230] = (20, 40, 220)
    path.write_bytes(b"P6 256 192 255\n" + pixels.tobytes())
    return path
