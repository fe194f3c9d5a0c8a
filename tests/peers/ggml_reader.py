"""A GGUF file as ggml's own reader sees it."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.peers import ggml
from tests.peers.ggml import function

_STRING, _ARRAY = 8, 9
_NUMBER_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}


class _Parameters(ctypes.Structure):
    _fields_ = (("no_alloc", c_bool), ("context", POINTER(c_void_p)))


class _TensorHead(ctypes.Structure):
    _fields_ = (("type", c_int), ("buffer", c_void_p), ("dimensions", c_int64 * 4))


@dataclass(eq=False)
class Tensor:
    type: str
    shape: tuple[int, ...]  # row-major; ggml does not remember leading ones
    stored: np.ndarray

    def values(self) -> np.ndarray:
        return ggml.decode(self.type, self.stored).reshape(self.shape)

    def __eq__(self, other) -> bool:
        return (self.type, self.shape) == (other.type, other.shape) and np.array_equal(self.stored, other.stored)


@dataclass
class File:
    keys: dict[str, tuple]  # the value's type or types, then its bytes
    tensors: dict[str, Tensor]
    alignment: int


def open_header(path: Path, tensors: c_void_p | None = None) -> int:
    """Calls gguf_init_from_file, and nothing else."""
    parameters = _Parameters(True, None if tensors is None else ctypes.pointer(tensors))
    header = function("gguf_init_from_file", c_void_p, c_char_p, _Parameters)(bytes(path), parameters)
    assert header, f"ggml refuses {path}"
    return header


@contextmanager
def _opened(path: Path) -> Iterator[tuple[int, c_void_p]]:
    tensors = c_void_p()
    header = open_header(path, tensors)
    try:
        yield header, tensors
    finally:
        function("gguf_free", None, c_void_p)(header)
        function("ggml_free", None, c_void_p)(tensors)


def _get(header: int, what: str, result, *indices: int):
    return function(f"gguf_get_{what}", result, c_void_p, *[c_int64] * len(indices))(header, *indices)


def _value(header: int, key: int) -> tuple:
    kind = _get(header, "kv_type", c_int, key)
    if kind == _STRING:
        return kind, _get(header, "val_str", c_char_p, key)
    if kind != _ARRAY:
        return kind, ctypes.string_at(_get(header, "val_data", c_void_p, key), _NUMBER_BYTES[kind])
    element, count = _get(header, "arr_type", c_int, key), _get(header, "arr_n", c_size_t, key)
    if element == _STRING:
        return kind, element, [_get(header, "arr_str", c_char_p, key, item) for item in range(count)]
    return kind, element, ctypes.string_at(_get(header, "arr_data", c_void_p, key), count * _NUMBER_BYTES[element])


def read(path: Path) -> File:
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    with _opened(path) as (header, context):
        keys = {
            _get(header, "key", c_char_p, key).decode(): _value(header, key)
            for key in range(_get(header, "n_kv", c_int64))
        }
        alignment, tensors = _get(header, "alignment", c_size_t), {}
        for index in range(_get(header, "n_tensors", c_int64)):
            name = _get(header, "tensor_name", c_char_p, index)
            head = function("ggml_get_tensor", POINTER(_TensorHead), c_void_p, c_char_p)(context, name).contents
            shape = list(reversed(head.dimensions))
            while len(shape) > 1 and shape[0] == 1:
                del shape[0]
            start = _get(header, "data_offset", c_size_t) + _get(header, "tensor_offset", c_size_t, index)
            size = _get(header, "tensor_size", c_size_t, index)
            assert start + size + -size % alignment <= content.size, f"{name} or its padding is cut short"
            tensors[name.decode()] = Tensor(ggml.TYPE_NAMES[head.type], tuple(shape), content[start : start + size])
    return File(keys, tensors, alignment)
