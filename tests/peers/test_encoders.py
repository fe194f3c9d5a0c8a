"""Our encoders beside ggml's, on every instruction set that the processor has. Only ggml decodes here."""

import numpy as np
import pytest

from tests.peers import codec, ggml, hub, inputs

ROWS, LENGTH = 64, 1024
SEARCHES = [
    *(pytest.param(name, False, id=name) for name in codec.SEARCHING),
    *(pytest.param(name, True, id=f"{name}-importance") for name in codec.USES_IMPORTANCE),
]
ALL_ENCODERS = [*(pytest.param(name, False, id=name) for name in codec.SAME_BYTES), *SEARCHES]


def weights(kind: str) -> np.ndarray:
    return hub.trained_weights(kind, ROWS * LENGTH) if kind in hub.TRAINED else inputs.distribution(kind, ROWS, LENGTH)


def on_every_set(type_name: str, values: np.ndarray, importance: np.ndarray | None = None) -> dict[str, np.ndarray]:
    return {name: codec.encode(type_name, values, importance) for name in codec.instruction_sets()}


def assert_same_bytes(type_name: str, values: np.ndarray) -> None:
    theirs = ggml.encode(type_name, values)
    for instruction_set, ours in on_every_set(type_name, values).items():
        np.testing.assert_array_equal(ours, theirs, instruction_set, strict=True)


@pytest.mark.parametrize("kind", [*inputs.DISTRIBUTIONS, *hub.TRAINED])
@pytest.mark.parametrize("type_name", codec.SAME_BYTES)
def test_the_same_bytes_as_ggml(type_name, kind):
    assert_same_bytes(type_name, weights(kind))


@pytest.mark.parametrize("kind", inputs.HARD_KINDS)
@pytest.mark.parametrize("type_name", codec.SAME_BYTES)
def test_the_same_bytes_for_hard_values(type_name, kind):
    assert_same_bytes(type_name, inputs.hard_values(kind, type_name, rows=1024).reshape(-1, LENGTH))


@pytest.mark.parametrize("kind", [*inputs.DISTRIBUTIONS, *hub.TRAINED])
@pytest.mark.parametrize(("type_name", "is_weighted"), SEARCHES)
def test_no_more_error_than_ggml(type_name, is_weighted, kind):
    values = weights(kind)
    importance = inputs.importance(values.shape[-1]) if is_weighted else None
    theirs = codec.error(type_name, ggml.encode(type_name, values, importance), values, importance)
    stored = on_every_set(type_name, values, importance)
    for instruction_set, ours in stored.items():
        assert codec.error(type_name, ours, values, importance) <= theirs, instruction_set
    # Sets without fused multiply-add round the search's sums differently.
    if "AVX3" in stored:
        np.testing.assert_array_equal(stored["AVX3"], stored["AVX2"])


@pytest.mark.parametrize("type_name", codec.USES_IMPORTANCE)
def test_importance_moves_error_to_the_other_columns(type_name):
    values, importance = weights("gaussian"), inputs.importance(LENGTH)
    plain, weighted = on_every_set(type_name, values), on_every_set(type_name, values, importance)
    for name in plain:
        errors = [codec.error(type_name, stored[name], values, importance) for stored in (weighted, plain)]
        assert errors[0] < errors[1], name


@pytest.mark.parametrize("kind", ["zero", "subnormal", "largest", "sparse", "wide"])
@pytest.mark.parametrize("type_name", codec.USES_IMPORTANCE)
def test_extreme_importance(type_name, kind):
    values, noise = weights("gaussian"), inputs.random_bytes(kind, LENGTH)
    importance = {
        "zero": np.zeros(LENGTH),
        "subnormal": np.full(LENGTH, 1e-44),
        "largest": np.full(LENGTH, np.finfo(np.float32).max),
        "sparse": noise < 8,
        "wide": np.ldexp(1.0, noise.astype(int) - 128),
    }[kind].astype(np.float32)
    # Where all columns count alike, that is as good as no importance.
    counted = importance.astype(np.float64) if np.ptp(importance) else None
    plain = codec.error(type_name, codec.encode(type_name, values), values, counted)
    for instruction_set, stored in on_every_set(type_name, values, importance).items():
        assert codec.error(type_name, stored, values, counted) <= 1.02 * plain, instruction_set


@pytest.mark.parametrize("shape", ["both signs", "positive", "negative", "constant", "one value"])
@pytest.mark.parametrize(("type_name", "is_weighted"), ALL_ENCODERS)
def test_the_largest_values_are_as_accurate_as_any(type_name, is_weighted, shape):
    noise = np.clip(inputs.gaussian(shape, 16, LENGTH, sigma=0.5), -1, 1)
    signs = np.where(np.arange(16)[:, None] % 2, 1, -1)
    unit_values = {
        "both signs": noise,
        "positive": np.abs(noise),
        "negative": -np.abs(noise),
        "constant": signs * np.ones(LENGTH),
        "one value": signs * (np.arange(LENGTH) % 256 == 77),
    }[shape].astype(np.float32)
    values = unit_values * np.float32(codec.largest(type_name))
    importance = inputs.importance(LENGTH) if is_weighted else None
    # Dividing by a power of two changes only how near the limits the scales are. At the limit there are no larger
    # scales to try, so importance may gain nothing.
    smaller = values / 16
    usual = 16 * codec.error(type_name, codec.encode(type_name, smaller), smaller, importance)
    rounding = 2**-11 * codec.largest(type_name)
    for instruction_set, stored in on_every_set(type_name, values, importance).items():
        assert codec.error(type_name, stored, values, importance) <= 1.1 * usual + rounding, instruction_set


@pytest.mark.parametrize("kind", ["tiny", "subnormal", "mixed"])
@pytest.mark.parametrize(("type_name", "is_weighted"), SEARCHES)
def test_hard_values_come_out_no_worse_than_zeros(type_name, is_weighted, kind):
    values = inputs.hard_values(kind, type_name, rows=1024).reshape(-1, LENGTH)
    values = np.clip(values, -codec.largest(type_name), codec.largest(type_name))
    importance = inputs.importance(LENGTH) if is_weighted else None
    zeros = codec.error(type_name, ggml.room_for(type_name, values), values, importance)
    for instruction_set, stored in on_every_set(type_name, values, importance).items():
        assert codec.error(type_name, stored, values, importance) <= zeros, instruction_set
