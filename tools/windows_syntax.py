"""Checks the syntax of every source with MinGW, as a build for Windows would see it.

The commands are those of a build for Linux. So Qt's headers are this system's, in their branches for Windows.
"""

import argparse
import os
import re
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.tidy import GCC_PRECOMPILED_HEADER, ROOT, Check, commands_of

COMPILER = "x86_64-w64-mingw32-g++-posix"


def for_windows(source: Path) -> Path:
    return Path(str(source).replace("/core/platform/posix/", "/core/platform/windows/"))


def flags_for_mingw(command: str, headers: Path) -> list[str]:
    flags = shlex.split(re.sub(r" -o \S+ -c \S+", "", GCC_PRECOMPILED_HEADER.sub("", command)))[1:]
    if match := GCC_PRECOMPILED_HEADER.search(command):
        for header in re.findall(r'#include "(.*)"', Path(match[1]).read_text()):
            flags += ["-include", header]
    # The names of Qt's folder for the platform, and of the C library's headers, must not lead to Linux.
    flags = [flag.replace("/mkspecs/linux-g++", "/mkspecs/win32-g++") for flag in flags]
    return [*flags, "-isystem", str(headers), "-DUNICODE", "-Werror", "-fsyntax-only"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder in which everything is built")
    parser.add_argument("headers", type=Path, help="a folder with the headers of the other libraries")
    arguments = parser.parse_args()
    linux_only = {ROOT / "tests" / name for name in (ROOT / "tests/linux_only.txt").read_text().split()}

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        checks, checked = [], set()
        for index, (command, all_sources) in enumerate(commands_of(arguments.build.resolve())):
            sources = [for_windows(source) for source in all_sources if source not in linux_only]
            if not sources:
                continue
            unit = sources[0] if len(sources) == 1 else Path(folder) / f"{index}.cpp"
            if len(sources) > 1:
                unit.write_text("".join(f'#include "{source}"\n' for source in sources))
            checks.append(Check([COMPILER, *flags_for_mingw(command, arguments.headers), str(unit)]))
            checked.update(sources)
        results = list(pool.map(Check.passes, checks))
    print(f"MinGW: {results.count(False)} of {len(checks)} groups fail, of {len(checked)} sources in all")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
