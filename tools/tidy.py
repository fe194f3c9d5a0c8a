"""Runs clang-tidy on every source of the project, and compiles the last changed ones alone.

Most of clang-tidy's time goes into what a source includes, so the sources of a target are checked as one file. They are
pasted into it and not included, since some checks and warnings look only at the main file. That file cannot show that
a source lacks an #include, which compiling the source alone does.
"""

import argparse
import bisect
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_COMPILED_ALONE = 60

GCC_PRECOMPILED_HEADER = re.compile(r" -Winvalid-pch -include (\S+)")

# libstdc++ 12 calls a function of its own that it has deprecated. GCC still reports those in our code.
# The build's commands also name warnings and parameters that only GCC has.
EXTRA_FLAGS = ["-Werror", "-Wno-deprecated-declarations", "-Wno-unknown-warning-option", "-Qunused-arguments"]


@dataclass
class Unit:
    """Sources that the build compiles as one file."""

    sources: list[Path]
    flags: list[str]


@dataclass
class Check:
    command: list[str]
    pasted: Path | None = None
    starts: list[tuple[int, Path]] = field(default_factory=list)  # the lines of `pasted` before each source

    def with_true_places(self, output: str) -> str:
        def place(match: re.Match[str]) -> str:
            index = bisect.bisect_left(self.starts, int(match[1]), key=lambda start: start[0]) - 1
            lines_before, source = self.starts[index]
            return f"{source}:{int(match[1]) - lines_before}"

        return re.sub(rf"{re.escape(str(self.pasted))}:(\d+)", place, output) if self.pasted else output

    def passes(self) -> bool:
        run = subprocess.run(self.command, capture_output=True, text=True)
        if run.returncode != 0:
            print(self.with_true_places(run.stdout + run.stderr), flush=True)
        return run.returncode == 0


def flags_for_clang(command: str, folder: Path, headers: dict[Path, Check]) -> list[str]:
    """clang cannot read GCC's precompiled header. The command that makes its own goes into `headers`."""
    flags = shlex.split(re.sub(r" -o \S+ -c \S+", "", GCC_PRECOMPILED_HEADER.sub("", command)))[1:] + EXTRA_FLAGS
    match = GCC_PRECOMPILED_HEADER.search(command)
    if not match:
        return flags
    header = folder / f"{Path(match[1]).parent.name}.h"
    output = header.with_suffix(".pch")
    if output not in headers:
        header.write_text("\n".join(re.findall(r"#include .*", Path(match[1]).read_text())) + "\n")
        how = ["-fpch-instantiate-templates", "-x", "c++-header", str(header), "-o", str(output)]
        headers[output] = Check(["clang++-22", *flags, *how])
    return [*flags, "-include-pch", str(output)]


def commands_of(build: Path) -> Iterator[tuple[str, list[Path]]]:
    """Each command of the compiler with its sources, less those that the build generates."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        is_unity = file.parent.name == "Unity"
        sources = [Path(name) for name in re.findall(r'#include "(.*)"', file.read_text())] if is_unity else [file]
        yield entry["command"], [each for each in sources if not each.is_relative_to(build)]


def units_of(build: Path, wanted: set[Path], folder: Path, headers: dict[Path, Check]) -> list[Unit]:
    """With only the `wanted` sources, if there are any."""
    units = []
    for command, all_sources in commands_of(build):
        if sources := [each for each in all_sources if each in wanted or not wanted]:
            units.append(Unit(sources, flags_for_clang(command, folder, headers)))
    return units


def tidying(unit: Unit, pasted: Path) -> Check:
    tidy = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    if len(unit.sources) == 1:
        return Check([*tidy, str(unit.sources[0]), "--", *unit.flags])
    check = Check([*tidy, str(pasted), "--", *unit.flags], pasted)
    text = ""
    for source in unit.sources:
        check.starts.append((text.count("\n"), source))
        text += source.read_text() + "\n"
    pasted.write_text(text)
    return check


def git(*arguments: str) -> list[Path]:
    names = subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).splitlines()
    return [ROOT / name for name in names if name]


def newest_first() -> list[Path]:
    """The files that git knows or could add, by when they last changed."""
    uncommitted = git("diff", "--name-only", "HEAD") + git("ls-files", "--others", "--exclude-standard")
    return list(dict.fromkeys(uncommitted + git("log", "--name-only", "--format=")))


def compiling_alone(units: list[Unit], takes_all: bool) -> list[Check]:
    flags = {source: unit.flags for unit in units if len(unit.sources) > 1 for source in unit.sources}
    sources = list(flags) if takes_all else [file for file in newest_first() if file in flags][:MOST_COMPILED_ALONE]
    return [Check(["clang++-22", *flags[source], "-fsyntax-only", str(source)]) for source in sources]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder in which everything is built")
    parser.add_argument("sources", type=Path, nargs="*", help="check only these, and compile each alone")
    parser.add_argument("--all-alone", action="store_true", help=f"not only the last {MOST_COMPILED_ALONE} changed")
    arguments = parser.parse_args()
    wanted = {source.resolve() for source in arguments.sources}

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        headers: dict[Path, Check] = {}
        units = units_of(arguments.build.resolve(), wanted, Path(folder), headers)
        if unknown := wanted - {source for unit in units for source in unit.sources}:
            sys.exit(f"tidy.py: the build does not compile {', '.join(map(str, sorted(unknown)))}")
        if not all(list(pool.map(Check.passes, headers.values()))):
            return 1
        # The largest first, so that no core waits for one at the end.
        units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
        checks = [tidying(unit, Path(folder) / f"{index}.cpp") for index, unit in enumerate(units)]
        alone = compiling_alone(units, arguments.all_alone or bool(wanted))
        results = list(pool.map(Check.passes, checks + alone))
    print(f"clang-tidy: {results[: len(checks)].count(False)} of {len(checks)} groups of sources have findings")
    print(f"clang: {results[len(checks) :].count(False)} of {len(alone)} sources do not compile alone")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
