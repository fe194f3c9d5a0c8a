"""The benchmark's inputs: a 1.5B-weight llama model in Q4_K_M and in F16, and a BF16 head. All are noise."""

import itertools
import math
import shutil
import string
from collections.abc import Callable, Iterator
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

TOKENS, MERGES = 128_256, 280_000
WIDTH, FEED_FORWARD, LAYERS, HEADS, KEY_HEADS = 2048, 8192, 16, 32, 8

Type = gguf.GGMLQuantizationType

# Where a block has its F16 scales, and values that make the weights about as large as trained ones.
_SCALES = {Type.Q4_K: (0, [7e-5, 5e-4]), Type.Q6_K: (208, [1.5e-5])}


def _tensors() -> Iterator[tuple[str, tuple[int, ...], Type]]:
    yield "output.weight", (TOKENS, WIDTH), Type.Q6_K
    yield "output_norm.weight", (WIDTH,), Type.F32
    yield "token_embd.weight", (TOKENS, WIDTH), Type.Q4_K
    key_rows = WIDTH // HEADS * KEY_HEADS
    for layer in range(LAYERS):
        # As in Q4_K_M, half of the layers give two of their tensors more bits.
        finer = Type.Q6_K if layer in (0, 1, 4, 7, 10, 13, 14, 15) else Type.Q4_K
        for role, shape, kind in (
            ("attn_k", (key_rows, WIDTH), Type.Q4_K),
            ("attn_norm", (WIDTH,), Type.F32),
            ("attn_output", (WIDTH, WIDTH), Type.Q4_K),
            ("attn_q", (WIDTH, WIDTH), Type.Q4_K),
            ("attn_v", (key_rows, WIDTH), finer),
            ("ffn_down", (WIDTH, FEED_FORWARD), finer),
            ("ffn_gate", (FEED_FORWARD, WIDTH), Type.Q4_K),
            ("ffn_norm", (WIDTH,), Type.F32),
            ("ffn_up", (FEED_FORWARD, WIDTH), Type.Q4_K),
        ):
            yield f"blk.{layer}.{role}.weight", shape, kind


def _weights(random: np.random.Generator, shape: tuple[int, ...], kind: Type) -> np.ndarray:
    if kind == Type.F32:
        return np.ones(shape, np.float32)
    if kind == Type.F16:
        return np.resize((random.standard_normal(1 << 22, np.float32) * 0.02).astype(np.float16), shape)
    block_size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    size = math.prod(shape) // block_size * block_bytes
    blocks = random.bit_generator.random_raw(size // 8).view(np.uint8).reshape(-1, block_bytes)
    offset, scales = _SCALES[kind]
    blocks[:, offset : offset + 2 * len(scales)] = np.array(scales, np.float16).view(np.uint8)
    return blocks.reshape(shape[0], -1)


def _vocabulary() -> tuple[list[str], list[str]]:
    """Every short word of some letters, so that each way of cutting a token in two is a merge."""
    letters = "Ġ" + string.ascii_lowercase
    words = ("".join(word) for length in itertools.count(1) for word in itertools.product(letters, repeat=length))
    tokens = list(itertools.islice(words, TOKENS))
    merges = [f"{token[:cut]} {token[cut:]}" for token in tokens for cut in range(1, len(token))]
    assert len(merges) >= MERGES
    return tokens, merges[:MERGES]


def _write_model(path: Path, is_quantized: bool = True) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("Benchmark 1.5B")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M if is_quantized else gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(LAYERS)
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    tokens, merges = _vocabulary()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.NORMAL] * TOKENS)
    writer.add_token_merges(merges)
    random = np.random.default_rng(0)
    for name, shape, quantized in _tensors():
        kind = quantized if is_quantized or quantized == Type.F32 else Type.F16
        writer.add_tensor(name, _weights(random, shape, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _write_head(path: Path) -> None:
    random = np.random.default_rng(1)
    head = np.empty((TOKENS, WIDTH), ml_dtypes.bfloat16)
    for rows in np.array_split(head, 256):
        rows[:] = random.standard_normal(rows.shape, np.float32) * 0.02
    save_file({"lm_head.weight": head}, path)


def made(path: Path, write: Callable[[Path], None]) -> Path:
    if not path.exists() or path.stat().st_mtime < Path(__file__).stat().st_mtime:
        print(f"Generating {path}", flush=True)
        partial = path.with_suffix(".partial")
        write(partial)
        if path.is_dir():
            shutil.rmtree(path)
        partial.replace(path)
    return path


def unquantized(folder: Path) -> Path:
    return made(folder / "model-F16.gguf", lambda path: _write_model(path, is_quantized=False))


def inputs(folder: Path) -> tuple[Path, Path]:
    """The model and the head, which are kept from run to run."""
    folder.mkdir(parents=True, exist_ok=True)
    return made(folder / "model-Q4_K_M.gguf", _write_model), made(folder / "head-BF16.safetensors", _write_head)
