"""Times each type's encoder and decoder beside ggml's, on one core."""

import time
from collections.abc import Callable, Iterator
from statistics import median

import numpy as np

from tests.bench import report
from tests.peers import codec, ggml, hub, inputs

SHORTEST_RUN = 0.004  # seconds
TARGETS = {"Q2_K": 15, "Q4_K": 15, "Q5_K": 15, "IQ4_NL": 15, "IQ4_XS": 15, "Q6_K": 8, "Q8_0": 8, "Q3_K": 4}
TARGETS |= dict.fromkeys(codec.CODEBOOKS, 10)
ENCODED = ["F16", "BF16", *codec.SAME_BYTES, *codec.SEARCHING]
WIDE_SETS = {"AVX3": "AVX-512", "AVX2": "AVX2"}


def measured_sets() -> Iterator[str]:
    """Switches to AVX-512 and AVX2 in turn, or to the best instruction set of a processor that has neither."""
    for index, name in enumerate(codec.instruction_sets()):
        if name in WIDE_SETS or index == 0:
            yield WIDE_SETS.get(name, name)


def seconds(call: Callable[[], object]) -> float:
    """Processor time, so that other work on the machine counts against neither side."""
    start, calls = time.thread_time(), 0
    while (elapsed := time.thread_time() - start) < SHORTEST_RUN or calls == 0:
        call()
        calls += 1
    return elapsed / calls


def speeds(ours: Callable[[], object], theirs: Callable[[], object], count: int, runs: int) -> tuple[float, dict]:
    """ggml's millions of values a second, and how many times faster each of our instruction sets is."""
    peer: list[float] = []
    ratios: dict[str, list[float]] = {}
    for _ in range(runs):
        peer.append(seconds(theirs))
        for name in measured_sets():
            ratios.setdefault(name, []).append(peer[-1] / seconds(ours))
    return count / median(peer) / 1e6, {name: median(figures) for name, figures in ratios.items()}


def encoding_row(type_name: str, values: np.ndarray, importance: np.ndarray | None, runs: int) -> list[str]:
    ours, theirs = ggml.room_for(type_name, values), ggml.room_for(type_name, values)
    encoders = codec.encoder(type_name, values, ours, importance), ggml.encoder(type_name, values, theirs, importance)
    peer, ratios = speeds(*encoders, values.size, runs)
    our_error, their_error = (codec.error(type_name, stored, values, importance) for stored in (ours, theirs))
    target = TARGETS.get(type_name, 1) if importance is None or type_name in codec.CODEBOOKS else 1
    is_met = min(ratios.values()) >= target and our_error <= their_error
    figures = [f"{peer:.1f}", *(f"{ratio:.1f}×" for ratio in ratios.values()), f"{target}×"]
    errors = [f"{our_error:.3e}", f"{their_error:.3e}", f"{our_error / their_error:.3f}"]
    return [type_name, *figures, *errors, report.verdict(is_met)]


def aligned_floats(count: int) -> np.ndarray:
    """Starts on a cache line, as the product's buffers do. Left to chance, that would change a ratio by half."""
    room = np.zeros(count + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:count]


def decoding_row(type_name: str, values: np.ndarray, runs: int) -> list[str]:
    stored, decoded = ggml.encode(type_name, values), aligned_floats(values.size)
    theirs = ggml.decoder(type_name, stored, decoded)
    peer, ratios = speeds(codec.decoder(type_name, stored, decoded), theirs, values.size, 3 * runs)
    figures = [f"{peer:.0f}", *(f"{ratio:.2f}×" for ratio in ratios.values())]
    return [type_name, *figures, report.verdict(min(ratios.values()) >= 1)]


def tables(runs: int) -> Iterator[str]:
    values = hub.trained_weights("gpt2 ffn_down", 64 * 3072)
    importance = inputs.importance(values.shape[-1])
    speed = ["ggml, M values/s", *measured_sets()]
    errors = ["at least", "RMSE", "ggml's", "ratio", "target"]
    yield report.markdown([["encode", *speed, *errors], *(encoding_row(name, values, None, runs) for name in ENCODED)])
    weighted = (encoding_row(name, values, importance, runs) for name in codec.USES_IMPORTANCE)
    yield report.markdown([["with importance", *speed, *errors], *weighted])
    # ggml has no decoder for Q8_1.
    decoded = (decoding_row(name, values, runs) for name in ggml.CODED_TYPES if name != "Q8_1")
    yield report.markdown([["decode", *speed, "target"], *decoded])
