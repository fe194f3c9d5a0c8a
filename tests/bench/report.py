"""The table of results."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass
class Result:
    job: str
    unit: str
    ours: list[float]
    limit: float  # on the ratio of the medians if there is a peer, else on our median
    peer_name: str = ""
    peer: list[float] | None = None

    def _spread(self, runs: list[float]) -> str:
        digits = 0 if median(runs) >= 100 else 1
        return f"{median(runs):.{digits}f} {self.unit} ({min(runs):.{digits}f}-{max(runs):.{digits}f})"

    def cells(self) -> list[str]:
        if self.peer:
            figure = median(self.ours) / median(self.peer)
            comparison = [
                f"{self.peer_name}: {self._spread(self.peer)}",
                f"{figure:.{2 if figure > 0.1 else 3}f}×",
                f"{self.limit:g}×",
            ]
        else:
            figure = median(self.ours)
            comparison = ["", "", f"{self.limit:g} {self.unit}"]
        return [self.job, self._spread(self.ours), *comparison, verdict(figure <= self.limit)]


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def machine() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def table(results: list[Result]) -> str:
    heads = ["job", "Weightsmith", "peer", "ratio", "at most", "target"]
    return markdown([heads, *(result.cells() for result in results)])


def markdown(rows: list[list[str]]) -> str:
    """A table that also reads well in a terminal. The first row is its head."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
