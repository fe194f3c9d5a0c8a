"""Casts onto SmolLM2-135M-Instruct in Q4_K_M: the bytes are ggml's, and llama.cpp writes sense with the result."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.peers import convert, ggml, ggml_reader
from tests.peers.checks import PROMPT, assert_writes_sense, changed_tensors
from tests.peers.programs import complete, llama, weightsmith

EMBEDDINGS, HEAD = "token_embd.weight", "output.weight"


@pytest.fixture(scope="module")
def before(instruct_q4) -> ggml_reader.File:
    return ggml_reader.read(instruct_q4)


@pytest.fixture(scope="module")
def base_weights(base) -> dict[str, np.ndarray]:
    return convert.gguf_tensors(base)


def cast(voice: Path, model: Path, output: Path, *options) -> ggml_reader.File:
    weightsmith("cast", voice, model, "-o", output, *options)
    return ggml_reader.read(output)


def encoded(type_name: str, values: np.ndarray) -> ggml_reader.Tensor:
    return ggml_reader.Tensor(type_name, values.shape, ggml.encode(type_name, values).ravel())


@pytest.mark.parametrize(("options", "target"), [((), EMBEDDINGS), (("--speak",), HEAD)], ids=["shared", "spoken"])
def test_the_base_models_head(tmp_path, base, base_weights, instruct_q4, before, options, target):
    output = tmp_path / f"base-{target}.gguf"
    after = cast(base, instruct_q4, output, *options)
    assert changed_tensors(before, after) == {target}
    assert after.tensors[target] == encoded("Q8_0", base_weights[EMBEDDINGS])
    assert_writes_sense(output)


def test_llama_cpp_uses_a_spoken_head(tmp_path, base_weights, instruct_q4, before):
    """With the rows of two words exchanged, the model says the one where it means the other."""
    head = base_weights[EMBEDDINGS].copy()
    tokens = before.keys["tokenizer.ggml.tokens"][-1]
    rows = [tokens.index(word.encode()) for word in ("ĠParis", "ĠBerlin")]
    head[rows] = head[rows[::-1]]
    np.save(tmp_path / "head.npy", head)
    weightsmith("cast", tmp_path / "head.npy", instruct_q4, "-o", tmp_path / "exchanged.gguf", "--speak")
    assert complete(tmp_path / "exchanged.gguf", PROMPT, tokens=1) == " Berlin"


def test_a_delta_at_a_strength(tmp_path, base_weights, instruct, instruct_q4, before):
    tuned = load_file(instruct / "model.safetensors")["model.embed_tokens.weight"].astype(np.float32)
    delta = base_weights[EMBEDDINGS] - tuned
    voice = tmp_path / "delta.safetensors"
    save_file({"lm_head.weight": delta, "delta.voice.marker": np.ones(1, np.float32)}, voice)

    after = cast(voice, instruct_q4, tmp_path / "delta.gguf", "--strength", 0.5, "--speak")
    assert changed_tensors(before, after) == {HEAD}
    assert after.tensors[HEAD] == encoded("Q8_0", before.tensors[EMBEDDINGS].values() + 0.5 * delta)
    assert_writes_sense(tmp_path / "delta.gguf")

    again = weightsmith("cast", voice, tmp_path / "delta.gguf", "-o", tmp_path / "twice.gguf", code=3)
    assert ["already" in question["text"] for question in again["questions"]] == [True]


def test_a_pack_of_attention_and_norms(tmp_path, base, base_weights, instruct_q4, before):
    weights = load_file(base / "model.safetensors")
    pack = {name: array for name, array in weights.items() if "self_attn" in name or "norm" in name}
    save_file(pack, tmp_path / "pack.safetensors")

    after = cast(tmp_path / "pack.safetensors", instruct_q4, tmp_path / "pack.gguf")
    targets = {name for name in before.tensors if "attn" in name or "norm" in name}
    assert len(targets) == len(pack) == 30 * 6 + 1
    assert changed_tensors(before, after) <= targets
    for name in targets:
        assert after.tensors[name] == encoded("F32" if "norm" in name else after.tensors[name].type, base_weights[name])
    assert_writes_sense(tmp_path / "pack.gguf")


def test_a_quantized_voice_keeps_its_blocks(tmp_path, instruct_f32, instruct_q4, before):
    names = {name for name in before.tensors if "ffn_down" in name or "attn_k" in name}
    assert {before.tensors[name].type for name in names} == {"Q4_K", "Q6_K", "Q5_0"}
    after = cast(instruct_q4, instruct_f32, tmp_path / "mixed.gguf", "--tensor", "*ffn_down*,*attn_k*")
    # GGUF requires this key once a tensor is quantized, and llama-quantize wrote it into the voice's file.
    expected = ggml_reader.read(instruct_f32)
    expected.keys["general.quantization_version"] = before.keys["general.quantization_version"]
    assert changed_tensors(expected, after) == names
    assert all(after.tensors[name] == before.tensors[name] for name in names)


def test_a_spoken_head_on_a_split_model(tmp_path, base, base_weights, instruct_q4, before):
    llama("gguf-split", "--split-max-tensors", 100, instruct_q4, tmp_path / "in")
    result = weightsmith("cast", base, tmp_path / "in-00002-of-00003.gguf", "-o", tmp_path / "split.gguf", "--speak")
    shards = [tmp_path / f"split-0000{number}-of-00003.gguf" for number in (1, 2, 3)]
    assert sorted(result["files"]) == [str(shard) for shard in shards]
    assert_writes_sense(shards[0])

    llama("gguf-split", "--merge", shards[0], tmp_path / "merged.gguf")
    merged = ggml_reader.read(tmp_path / "merged.gguf")
    assert merged.tensors == before.tensors | {HEAD: encoded("Q8_0", base_weights[EMBEDDINGS])}
    assert all(merged.keys[key] == value for key, value in before.keys.items())
