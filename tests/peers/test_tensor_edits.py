"""Split, merged and edited models, as llama.cpp, safetensors and transformers see them."""

import numpy as np
from safetensors.numpy import load_file

from tests.peers import ggml_reader, tiny_models
from tests.peers.checks import PROMPT
from tests.peers.programs import complete, llama, logits, torch_python, weightsmith


def test_llama_cpp_runs_and_merges_our_shards(instruct_q4, tmp_path):
    result = weightsmith("edit", instruct_q4, "--split", "40M", "-o", tmp_path / "ours.gguf")
    shards = sorted(tmp_path.glob("ours-*.gguf"))
    assert [str(shard) for shard in shards] == result["files"]
    assert len(shards) == 3
    assert max(shard.stat().st_size for shard in shards) <= 40_000_000
    assert complete(shards[0], PROMPT, tokens=6) == complete(instruct_q4, PROMPT, tokens=6)
    llama("gguf-split", "--merge", shards[0], tmp_path / "merged.gguf")
    assert ggml_reader.read(tmp_path / "merged.gguf").tensors == ggml_reader.read(instruct_q4).tensors


def test_merging_llama_cpps_shards_gives_the_original_bytes(instruct_q4, tmp_path):
    llama("gguf-split", "--split-max-tensors", 100, "--no-tensor-first-split", instruct_q4, tmp_path / "theirs")
    weightsmith("edit", sorted(tmp_path.glob("theirs-*.gguf"))[-1], "--merge", "-o", tmp_path / "merged.gguf")
    assert (tmp_path / "merged.gguf").read_bytes() == instruct_q4.read_bytes()


def test_llama_cpp_runs_a_model_that_edits_have_mended(tmp_path):
    design = tiny_models.DESIGNS["llama"]
    weights = tiny_models.weights(design)
    broken = {name.replace("blk.0.", "layers.0."): values for name, values in weights.items()}
    np.save(tmp_path / "head.npy", broken.pop("output.weight"))
    source = tiny_models.write(tmp_path / "broken.gguf", design, broken | {"stray.weight": np.ones(4, np.float32)})
    edits = ("--rename-pattern", r"^layers\.(\d+)=blk.\1", "--remove-tensor", "stray")
    edits += ("--add-tensor", f"output.weight={tmp_path / 'head.npy'}")
    weightsmith("edit", source, *edits, "--yes", "-o", tmp_path / "mended.gguf")
    expected = logits(tiny_models.write(tmp_path / "whole.gguf", design, weights))
    np.testing.assert_array_equal(logits(tmp_path / "mended.gguf"), expected)


def test_transformers_loads_split_untied_and_merged_folders(base, instruct, tmp_path):
    split, merged = tmp_path / "split", tmp_path / "merged"
    weightsmith("export", instruct, "--tensor", "embed_tokens", "-o", tmp_path / "head.npy")
    edits = ("--add-tensor", f"lm_head.weight={tmp_path / 'head.npy'}", "--set-type", "lm_head=BF16")
    weightsmith("edit", base, *edits, "--set", "note=untied", "--split", "100M", "-o", split)
    weightsmith("edit", split, "--merge", "-o", merged)
    assert max(shard.stat().st_size for shard in split.glob("model-*-of-00004.safetensors")) <= 100_000_000
    assert [path.name for path in merged.glob("model*")] == ["model.safetensors"]

    expected = load_file(base / "model.safetensors")
    expected["lm_head.weight"] = load_file(instruct / "model.safetensors")["model.embed_tokens.weight"]
    torch_python("tests.peers.packers.load", split, merged)
    for folder in (split, merged):
        loaded = load_file(f"{folder}.loaded")
        assert loaded.keys() == expected.keys()
        assert all(np.array_equal(loaded[name], expected[name].astype(np.float32)) for name in expected)
