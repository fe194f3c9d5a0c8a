"""Makes input files without the product."""

import json
import struct
from pathlib import Path

import gguf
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
