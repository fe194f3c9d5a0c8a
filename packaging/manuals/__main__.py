"""Write a program's man page and completions: python -m manuals cli11|qt PROGRAM VERSION FOLDER."""

import sys
from pathlib import Path

from . import bash, fish, man, zsh
from .read_help import read_cli11, read_qt


def main(parser: str, path: str, version: str, folder: str) -> None:
    program = read_qt(Path(path)) if parser == "qt" else read_cli11(Path(path), [])
    closing_sections = Path(__file__).with_name("closing.man").read_text(encoding="utf-8")
    closing_sections += ".BR weightsmith\\-cli (1)\n" if parser == "qt" else ".BR weightsmith (1)\n"
    files = {
        "1": man.page(program, version, closing_sections),
        "bash": bash.script(program),
        "zsh": zsh.script(program),
        "fish": fish.script(program),
    }
    for suffix, text in files.items():
        Path(folder, f"{program.name}.{suffix}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
