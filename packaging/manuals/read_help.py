"""Reads the help of CLI11 and of QCommandLineParser. A layout that it does not know stops the build."""

import os
import re
import subprocess
from pathlib import Path

from .command import Argument, Command

CLI11_COLUMN = 30
CLI11_ROW = re.compile(
    r"(?P<name>\S+)(?P<values>.*?)(?P<repeats> \.\.\.)?(?: REQUIRED)?(?: Needs: .*?)?(?: Excludes: (?P<excludes>.*))?"
)


def help_of(program: Path, words: list[str]) -> str:
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "QT_QPA_PLATFORMTHEME": "", "LC_ALL": "C.UTF-8"}
    result = subprocess.run([program, *words, "--help"], env=environment, capture_output=True, encoding="utf-8")
    if result.returncode != 0:
        raise RuntimeError(f"{program.name} gave no help: {result.stderr}")
    return result.stdout


def split_help(text: str, titles: list[str]) -> tuple[list[str], list[list[str]], str]:
    """The opening lines, the lines under each title, and the closing text."""
    opening, *blocks = (block.splitlines() for block in re.split(r"\n{2,}", text.strip()))
    sections: list[list[str]] = [[] for _ in titles]
    closing: list[str] = []
    for first, *rest in blocks:
        if first in titles:
            sections[titles.index(first)] = rest
        elif first.endswith(":"):
            raise ValueError(f"The help has an unknown section: {first}")
        else:
            closing += [first, *rest]
    return opening, sections, "\n".join(closing)


def cli11_rows(lines: list[str]) -> list[tuple[str, str]]:
    """Each name with its description, which starts at a fixed column, or on the next line after a long name."""
    rows: list[tuple[str, str]] = []
    for line in re.split(r"\n(?=  \S)", "\n".join(lines)) if lines else []:
        name, wraps, description = line.partition("\n")
        if not wraps:
            name, description = line[:CLI11_COLUMN], line[CLI11_COLUMN:]
            if not name.endswith(" ") or not description:
                raise ValueError(f"The help has a row without a description: {line}")
        rows.append((name.strip(), " ".join(description.split())))
    return rows


def cli11_argument(row: str, description: str) -> Argument:
    match = CLI11_ROW.fullmatch(row)
    if not match:
        raise ValueError(f"The help has an unknown kind of row: {row}")
    name, repeats = match["name"], bool(match["repeats"])
    if not name.startswith("-"):
        return Argument([], [name], description, repeats)
    return Argument(name.split(","), match["values"].split(), description, repeats, (match["excludes"] or "").split())


def read_cli11(program: Path, words: list[str]) -> Command:
    titles = ["Positionals:", "Options:", "Subcommands:"]
    (summary, usage), (positionals, options, commands), footer = split_help(help_of(program, words), titles)
    return Command(
        words=[program.name, *words],
        summary=summary,
        usage=usage[usage.index("[OPTIONS]") :],
        positionals=[cli11_argument(*row) for row in cli11_rows(positionals)],
        options=[cli11_argument(*row) for row in cli11_rows(options)],
        commands=[read_cli11(program, [*words, name]) for name, _ in cli11_rows(commands)],
        footer=footer,
    )


def qt_arguments(lines: list[str]) -> list[Argument]:
    arguments = []
    for row in re.split(r"\n(?=  \S)", "\n".join(lines)):
        names, description = re.split(r"\s{2,}", row.strip(), maxsplit=1)
        words = names.replace(",", "").split()
        flags = [word for word in words if word.startswith("-")]
        values = [word.strip("<>") for word in words if word not in flags]
        arguments.append(Argument(flags, values, " ".join(description.split()), repeats=not flags))
    return arguments


def read_qt(program: Path) -> Command:
    (usage, summary), (options, positionals), _ = split_help(help_of(program, []), ["Options:", "Arguments:"])
    usage = usage[usage.rindex("[options]") :].upper()
    return Command([program.name], summary, usage, qt_arguments(positionals), qt_arguments(options))
