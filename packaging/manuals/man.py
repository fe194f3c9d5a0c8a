"""Writes a man page."""

from .command import Argument, Command


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    text = "".join(letter if letter.isascii() else rf"\[u{ord(letter):04X}]" for letter in text)
    return r"\&" + text if text.startswith(".") else text


def synopsis(command: Command) -> str:
    return rf"\fB{escaped(command.name)}\fR {escaped(command.usage)}"


def entries(arguments: list[Argument]) -> list[str]:
    lines = []
    for argument in arguments:
        flags = ", ".join(rf"\fB{escaped(flag)}\fR" for flag in argument.flags)
        values = " ".join(rf"\fI{escaped(value)}\fR" for value in argument.values)
        text = argument.help.removesuffix(".") + "."
        if argument.excludes:
            text += f" Not with {' or '.join(argument.excludes)}."
        lines += [".TP", f"{flags} {values}".strip() + (" ..." if argument.repeats else ""), escaped(text)]
    return lines


def page(program: Command, version: str, closing_sections: str) -> str:
    summary = program.summary.removesuffix(".")
    lines = [f'.TH {escaped(program.name.upper())} 1 "" "Weightsmith {version}" "User Commands"', ".nh", ".ad l"]
    lines += [".SH NAME", rf"{escaped(program.name)} \- {escaped(summary[0].lower() + summary[1:])}"]
    lines += [".SH SYNOPSIS", synopsis(program), ".SH OPTIONS", *entries(program.positionals + program.options)]

    if commands := list(program.walk())[1:]:
        shared = [option for option in commands[0].options if all(option in other.options for other in commands)]
        lines += [".SH COMMANDS", "Every command takes these options:"]
        lines += entries([option for option in shared if option not in program.options])
        for command in commands:
            lines += [f".SS {escaped(' '.join(command.words[1:]))}", synopsis(command)]
            lines += [".PP", escaped(command.summary + ".")]
            lines += entries(command.positionals + [option for option in command.options if option not in shared])
    if program.footer:
        lines += [".SH EXIT STATUS", *map(escaped, program.footer.splitlines())]
    return "\n".join([*lines, closing_sections])
