"""ggml's type table, encoders and decoders, called in libggml-base."""

import ctypes
import functools
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# Every id that llama.cpp b9222 has and has not removed.
TYPE_IDS = {
    "F32": 0, "F16": 1, "Q4_0": 2, "Q4_1": 3, "Q5_0": 6, "Q5_1": 7, "Q8_0": 8, "Q8_1": 9, "Q2_K": 10, "Q3_K": 11,
    "Q4_K": 12, "Q5_K": 13, "Q6_K": 14, "Q8_K": 15, "IQ2_XXS": 16, "IQ2_XS": 17, "IQ3_XXS": 18, "IQ1_S": 19,
    "IQ4_NL": 20, "IQ3_S": 21, "IQ2_S": 22, "IQ4_XS": 23, "I8": 24, "I16": 25, "I32": 26, "I64": 27, "F64": 28,
    "IQ1_M": 29, "BF16": 30, "TQ1_0": 34, "TQ2_0": 35, "MXFP4": 39, "NVFP4": 40, "Q1_0": 41,
}  # fmt: skip
# The ids that later releases gave to types which have another judge here.
LATER_TYPE_IDS = {"F8_E4M3": 43}
TYPE_NAMES = {type_id: name for name, type_id in TYPE_IDS.items()}

# ggml stores these and has no decoder for them.
PLAIN_TYPES = {"F32": "<f4", "F64": "<f8", "I8": "i1", "I16": "<i2", "I32": "<i4", "I64": "<i8"}
CODED_TYPES = [name for name in TYPE_IDS if name not in PLAIN_TYPES]

_RowFunction = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_int64)


class _Traits(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("block_size", c_int64),
        ("interleave", c_int64),
        ("block_bytes", c_size_t),
        ("is_quantized", c_bool),
        ("to_float", _RowFunction),
        ("from_float", _RowFunction),
    )


@dataclass(frozen=True)
class Block:
    size: int
    bytes: int


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(os.environ["WEIGHTSMITH_LLAMA"]) / "lib" / "libggml-base.so"))


@functools.cache
def function(name: str, result, *arguments):
    return ctypes.CFUNCTYPE(result, *arguments)((name, library()))


def _traits(type_name: str) -> _Traits:
    traits = function("ggml_get_type_traits", POINTER(_Traits), c_int)(TYPE_IDS[type_name]).contents
    assert traits.name.decode().upper() == type_name
    return traits


def block(type_name: str) -> Block:
    traits = _traits(type_name)
    return Block(traits.block_size, traits.block_bytes)


def address(array: np.ndarray | None) -> int | None:
    return None if array is None else array.ctypes.data


def decoder(type_name: str, stored: np.ndarray, values: np.ndarray):
    """A call that decodes `stored` into `values`."""
    to_float = _RowFunction(("dequantize_row_q8_K", library())) if type_name == "Q8_K" else _traits(type_name).to_float
    return lambda: to_float(stored.ctypes.data, values.ctypes.data, values.size)


def decode(type_name: str, stored: np.ndarray) -> np.ndarray:
    """Turns bytes into F32 values. The last axis holds whole blocks."""
    stored = np.ascontiguousarray(stored)
    if type_name in PLAIN_TYPES:
        with np.errstate(over="ignore", invalid="ignore"):
            return stored.view(PLAIN_TYPES[type_name]).astype(np.float32)
    if type_name == "Q8_1":
        # ggml only encodes it. It is Q8_0 with the block's sum after the scale.
        without_sums = np.delete(stored.reshape(-1, 36), [2, 3], axis=1)
        return decode("Q8_0", without_sums.reshape(*stored.shape[:-1], -1))
    layout = block(type_name)
    values = np.empty((*stored.shape[:-1], stored.shape[-1] // layout.bytes * layout.size), np.float32)
    decoder(type_name, stored, values)()
    return values


def room_for(type_name: str, values: np.ndarray) -> np.ndarray:
    """A row of zero bytes for each row of values."""
    layout, length = block(type_name), values.shape[-1]
    assert length % layout.size == 0
    return np.zeros((*values.shape[:-1], length // layout.size * layout.bytes), np.uint8)


def encoder(type_name: str, values: np.ndarray, stored: np.ndarray, importance: np.ndarray | None = None):
    """A call that encodes `values` into `stored`. A type that needs an importance for each column gets ones."""
    type_id, length = TYPE_IDS[type_name], values.shape[-1]
    if internal := {"Q8_1": "quantize_row_q8_1_ref", "Q8_K": "quantize_row_q8_K_ref"}.get(type_name):
        from_float = _RowFunction((internal, library()))
        return lambda: from_float(values.ctypes.data, stored.ctypes.data, values.size)
    if importance is None and function("ggml_quantize_requires_imatrix", c_bool, c_int)(type_id):
        importance = np.ones(length, np.float32)
    quantize = function("ggml_quantize_chunk", c_size_t, c_int, c_void_p, c_void_p, c_int64, c_int64, c_int64, c_void_p)
    rows = values.size // length
    return lambda: quantize(type_id, values.ctypes.data, stored.ctypes.data, 0, rows, length, address(importance))


def encode(type_name: str, values: np.ndarray, importance: np.ndarray | None = None) -> np.ndarray:
    """Turns rows of values into rows of bytes."""
    stored = room_for(type_name, values)
    encoder(type_name, np.ascontiguousarray(values, np.float32), stored, importance)()
    return stored
