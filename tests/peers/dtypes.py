"""What the safetensors dtypes mean, according to ml_dtypes and numpy."""

import ml_dtypes
import numpy as np

DTYPES = {
    "F4": ml_dtypes.float4_e2m1fn,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
    "BF16": ml_dtypes.bfloat16,
    "F16": np.float16,
    "F32": np.float32,
    "F64": np.float64,
    "BOOL": np.bool_,
    "U8": np.uint8,
    "I8": np.int8,
    "U16": np.uint16,
    "I16": np.int16,
    "U32": np.uint32,
    "I32": np.int32,
    "U64": np.uint64,
    "I64": np.int64,
}


def item_bytes(dtype: str) -> int:
    return np.dtype(DTYPES[dtype]).itemsize


def typed(dtype: str, stored: np.ndarray) -> np.ndarray:
    if dtype == "F4":
        stored = np.stack([stored & 15, stored >> 4], axis=-1).ravel()
    return stored.view(DTYPES[dtype])


def decode(dtype: str, stored: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return typed(dtype, stored).astype(np.float32)
