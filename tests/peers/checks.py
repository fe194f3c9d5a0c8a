"""Assertions that several peer tests share."""

from pathlib import Path

import numpy as np

from tests.peers.ggml_reader import File
from tests.peers.programs import complete

HISTORY = "weightsmith.history"
PROMPT = "The capital of Italy is Rome. The capital of France is"


def float_bits(values: np.ndarray) -> np.ndarray:
    """Tells the two zeros apart, but not one NaN from another: which one an operation yields is up to the compiler."""
    assert values.dtype == np.float32
    return np.where(np.isnan(values), np.uint32(0x7FC00000), values.view(np.uint32))


def assert_same_floats(ours: np.ndarray, theirs: np.ndarray) -> None:
    np.testing.assert_array_equal(float_bits(ours), float_bits(theirs), strict=True)


def changed_tensors(before: File, after: File) -> set[str]:
    """Names the new and changed tensors of a cast, having checked that all else is as it was and in its old order."""
    assert HISTORY in after.keys
    assert [key for key in after.keys if key != HISTORY] == [key for key in before.keys if key != HISTORY]
    assert [key for key, value in before.keys.items() if key != HISTORY and after.keys[key] != value] == []
    assert after.alignment == before.alignment
    assert [name for name in after.tensors if name in before.tensors] == list(before.tensors)
    return {name for name, new in after.tensors.items() if name not in before.tensors or new != before.tensors[name]}


def assert_writes_sense(model: Path) -> None:
    """The model recalls a fact and goes on in words that do not repeat."""
    words = complete(model, PROMPT, tokens=12).split()
    assert words[0] == "Paris."
    assert len(set(words)) >= 6
