"""How a trained model that we have packed compares with compressed-tensors' own rounding of the same matrices."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.peers.programs import torch_python

SCHEMES = ["FP8", "FP8_BLOCK", "NVFP4", "MXFP4", "INT4"]


@dataclass
class Figures:
    faults: dict
    matrices: int
    error: float  # our RMSE over theirs
    worst_error: float  # the same for the matrix where it is greatest
    reported_gain: float
    ours: float  # the mean KL divergence from the source
    theirs: float
    standard_error: float  # of the difference between those two, from row to row of the text


def _figures(outcome: dict) -> Figures:
    sides = (outcome["ours"], outcome["theirs"])
    ours, theirs = (np.array(list(side["errors"].values())) for side in sides)
    our_rows, their_rows = (np.array(side["divergences"]) for side in sides)
    return Figures(
        outcome["faults"],
        len(ours),
        float(np.linalg.norm(ours) / np.linalg.norm(theirs)),
        float((ours / theirs).max()),
        outcome["reported"],
        float(our_rows.mean()),
        float(their_rows.mean()),
        float((our_rows - their_rows).std(ddof=1) / len(our_rows) ** 0.5),
    )


def compare_with_library(source: Path, scratch: Path, rows: int, schemes: list[str]) -> dict[str, Figures]:
    printed = torch_python("tests.peers.pack_trained", source, scratch, rows, *schemes, timeout=1800)
    return {scheme: _figures(outcome) for scheme, outcome in json.loads(printed).items()}
