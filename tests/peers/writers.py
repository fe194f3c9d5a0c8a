"""Makes input files without the product."""

import json
import struct
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np

from tests.peers import ggml


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_blocks(writer: gguf.GGUFWriter, name: str, type_name: str, stored: np.ndarray) -> None:
    """Adds rows of bytes as a tensor of any ggml type."""
    layout = ggml.block(type_name)
    shape = (*stored.shape[:-1], stored.shape[-1] // layout.bytes * layout.size)
    # For uint8, gguf-py would work out the shape itself, and its size of Q8_1 is wrong.
    writer.add_tensor(name, stored.view(np.int8), shape, gguf.GGMLQuantizationType(ggml.TYPE_IDS[type_name]))


def write_blocks(path: Path, type_name: str, stored: np.ndarray) -> Path:
    writer = gguf.GGUFWriter(path, "llama")
    add_blocks(writer, "x.weight", type_name, stored)
    finish(writer)
    return path


def write_raw_safetensors(path: Path, dtype: str, shape: list[int], stored: bytes) -> Path:
    """Writes one tensor of any dtype, including those that the library's numpy front lacks."""
    header = json.dumps({"x": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(stored)]}}).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + stored)
    return path


def write_branches(path: Path, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A diffusion GGUF as ComfyUI-GGUF flattens one, with `uncond.` the negative. Returns `cond.` in BF16."""
    q8_0 = gguf.GGMLQuantizationType.Q8_0
    writer = gguf.GGUFWriter(path, "lumina2")
    cond = {}
    for branch, sign in (("uncond.", -1), ("cond.", 1)):
        for name, original in tensors.items():
            values = sign * original
            if values.ndim == 1 or values.size % 256:
                writer.add_tensor(branch + name, values)
            else:
                blocks = gguf.quantize(values.reshape(-1, 256), q8_0)
                writer.add_tensor(branch + name, blocks, raw_dtype=q8_0)
                writer.add_array(f"comfy.gguf.orig_shape.{branch}{name}", list(values.shape))
                values = gguf.dequantize(blocks, q8_0).reshape(values.shape)
            cond[name] = values.astype(ml_dtypes.bfloat16)
    finish(writer)
    return cond
