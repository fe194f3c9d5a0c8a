"""Our own kernels, called in the library that codec_library.cpp builds."""

import ctypes
import functools
import itertools
import os
from collections.abc import Iterator
from ctypes import c_char_p, c_float, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from tests.peers import ggml

# With an importance matrix, the first four search as the others do.
SAME_BYTES = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q8_1", "Q8_K"]
CODEBOOKS = ["IQ3_S", "IQ3_XXS", "IQ2_S", "IQ2_XS", "IQ2_XXS", "IQ1_M", "IQ1_S"]
SEARCHING = ["Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "TQ1_0", "TQ2_0", "Q1_0", "MXFP4", "NVFP4"]
SEARCHING += CODEBOOKS
NEEDS_IMPORTANCE = CODEBOOKS[1:]
USES_IMPORTANCE = [*SAME_BYTES[:4], *SEARCHING]


@functools.cache
def function(name: str, result, *arguments):
    library = ctypes.CDLL(str(Path(os.environ["WEIGHTSMITH_BIN"]) / "libcodec_library.so"))
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


def encoder(type_name: str, values: np.ndarray, stored: np.ndarray, importance: np.ndarray | None = None):
    """A call that encodes `values` into `stored`. `importance` has a number for each column."""
    spread = None if importance is None else np.ascontiguousarray(np.broadcast_to(importance, values.shape))
    call = function("encodeBlocks", None, c_char_p, c_void_p, c_void_p, c_void_p, c_size_t)
    blocks = values.size // ggml.block(type_name).size
    return lambda: call(type_name.encode(), values.ctypes.data, ggml.address(spread), stored.ctypes.data, blocks)


def decoder(type_name: str, stored: np.ndarray, values: np.ndarray):
    call = function("decodeBlocks", None, c_char_p, c_void_p, c_void_p, c_size_t)
    blocks = values.size // ggml.block(type_name).size
    return lambda: call(type_name.encode(), stored.ctypes.data, values.ctypes.data, blocks)


def encode(type_name: str, values: np.ndarray, importance: np.ndarray | None = None) -> np.ndarray:
    stored = ggml.room_for(type_name, values)
    encoder(type_name, np.ascontiguousarray(values, np.float32), stored, importance)()
    return stored


def error(type_name: str, stored: np.ndarray, values: np.ndarray, importance: np.ndarray | None = None) -> float:
    """The RMSE of what ggml makes of `stored`, with each column's squared error weighted by its importance."""
    squares = np.square(ggml.decode(type_name, stored).astype(np.float64) - values)
    return float(np.sqrt(np.average(squares.mean(axis=0), weights=importance)))


def largest(type_name: str) -> float:
    return function("largestValue", c_float, c_char_p)(type_name.encode())


def instruction_sets() -> Iterator[str]:
    """Switches to each that the processor has in turn, and at the end back to the best."""
    switch = function("useInstructionSet", c_char_p, c_size_t)
    try:
        for index in itertools.count():
            if not (name := switch(index)):
                return
            yield name.decode()
    finally:
        switch(0)
