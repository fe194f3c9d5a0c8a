"""What a program accepts, whichever library parses its command line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

PATH_VALUE = re.compile(r"\b(MODEL|VOICE|REFERENCE|DELTA|FILE|OUT|DIR)\b")


@dataclass
class Argument:
    """An option, or a positional argument if it has no flags."""

    flags: list[str]
    values: list[str]
    help: str
    repeats: bool = False
    excludes: list[str] = field(default_factory=list)


@dataclass
class Command:
    words: list[str]
    summary: str
    usage: str
    positionals: list[Argument]
    options: list[Argument]
    commands: list["Command"] = field(default_factory=list)
    footer: str = ""

    @property
    def name(self) -> str:
        return " ".join(self.words)

    @property
    def function(self) -> str:
        """A name for a shell function."""
        return "_" + re.sub(r"\W", "_", self.name)

    @property
    def takes_paths(self) -> bool:
        return any(is_path(value) for positional in self.positionals for value in positional.values)

    def walk(self) -> Iterator["Command"]:
        yield self
        for command in self.commands:
            yield from command.walk()


def is_path(value: str) -> bool:
    """Whether a placeholder such as MODEL or KEY=FILE calls for a file name."""
    return PATH_VALUE.search(value) is not None
