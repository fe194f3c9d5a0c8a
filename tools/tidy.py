"""Run clang-tidy on every source of the project: tidy.py BUILD_FOLDER [SOURCE...]."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# clang cannot read the headers that GCC precompiled.
PRECOMPILED_HEADER = re.compile(r" -Winvalid-pch -include \S+")


def check(database: str, source: str) -> bool:
    run = subprocess.run(["clang-tidy-22", "--quiet", "-p", database, source], capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout, run.stderr, sep="", flush=True)
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    commands = json.loads((build / "compile_commands.json").read_text())
    commands = [entry for entry in commands if not Path(entry["file"]).is_relative_to(build)]
    for entry in commands:
        # libstdc++ 12 calls a function of its own that it has deprecated. GCC still reports those in our code.
        entry["command"] = PRECOMPILED_HEADER.sub("", entry["command"]) + " -Wno-deprecated-declarations"
    sources = sys.argv[2:] or [entry["file"] for entry in commands]

    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        (Path(database) / "compile_commands.json").write_text(json.dumps(commands))
        results = list(pool.map(lambda source: check(database, source), sources))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
