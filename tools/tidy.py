"""Run clang-tidy on every source of the project: tidy.py BUILD_FOLDER [SOURCE...]."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_PRECOMPILED_HEADER = re.compile(r" -Winvalid-pch -include (\S+)")

# libstdc++ 12 calls a function of its own that it has deprecated. GCC still reports those in our code.
# The build's commands also name warnings that only GCC has.
EXTRA_FLAGS = " -Wno-deprecated-declarations -Wno-unknown-warning-option"


def precompiled_for_clang(entry: dict[str, str], folder: Path, commands: dict[Path, list[str]]) -> str:
    """The entry's command with a header that clang precompiles, since it cannot read GCC's.

    Parsing Qt again for each source would take most of the time. The command for a new header goes into `commands`.
    """
    match = GCC_PRECOMPILED_HEADER.search(entry["command"])
    if not match:
        return entry["command"] + EXTRA_FLAGS
    command = GCC_PRECOMPILED_HEADER.sub("", entry["command"]) + EXTRA_FLAGS
    header = folder / f"{Path(match[1]).parent.name}.h"
    output = header.with_suffix(".pch")
    if output not in commands:
        header.write_text("\n".join(re.findall(r"#include .*", Path(match[1]).read_text())) + "\n")
        flags = shlex.split(re.sub(r" -o \S+ -c \S+", "", command))[1:]
        how = ["-fpch-instantiate-templates", "-x", "c++-header", str(header), "-o", str(output)]
        commands[output] = ["clang++-22", *flags, *how]
    return f"{command} -include-pch {output}"


def one_for_each_source(entry: dict[str, str]) -> list[dict[str, str]]:
    """The build compiles a layer as one file. Checking its sources apart also shows that each stands alone."""
    if "/Unity/" not in entry["file"]:
        return [entry]
    sources = re.findall(r'#include "(.*)"', Path(entry["file"]).read_text())
    return [entry | {"file": file, "command": entry["command"].replace(entry["file"], file)} for file in sources]


def succeeds(command: list[str]) -> bool:
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout, run.stderr, sep="", flush=True)
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = {str(Path(source).resolve()) for source in sys.argv[2:]}
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [single for entry in entries for single in one_for_each_source(entry)]
    entries = [entry for entry in entries if not Path(entry["file"]).is_relative_to(build)]
    if unknown := wanted - {entry["file"] for entry in entries}:
        sys.exit(f"tidy.py: the build does not compile {', '.join(sorted(unknown))}")
    entries = [entry for entry in entries if entry["file"] in wanted or not wanted]

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        headers: dict[Path, list[str]] = {}
        for entry in entries:
            entry["command"] = precompiled_for_clang(entry, Path(folder), headers)
        (Path(folder) / "compile_commands.json").write_text(json.dumps(entries))
        if not all(list(pool.map(succeeds, headers.values()))):
            return 1
        results = list(pool.map(succeeds, (["clang-tidy-22", "--quiet", "-p", folder, e["file"]] for e in entries)))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
