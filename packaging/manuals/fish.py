"""Writes completion for fish."""

from .command import Command, is_path


def quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def rules_of(command: Command, prefix: str) -> list[str]:
    rules = [] if command.takes_paths else [f"{prefix} -f"]
    rules += [f"{prefix} -a {child.words[-1]} -d {quoted(child.summary)}" for child in command.commands]
    for option in command.options:
        words = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags]
        if option.values:
            words.append("-r -F" if is_path(option.values[0]) else "-x")
        rules.append(f"{prefix} {' '.join(words)} -d {quoted(option.help)}")
    return rules


def script(program: Command) -> str:
    names = " ".join(quoted(command.name) for command in program.walk())
    test = f"_{program.function}_is_in"
    lines = [
        f"function {test}",
        f"    set -l chosen {program.name}",
        "    for word in (commandline -opc)[2..]",
        f'        contains -- "$chosen $word" {names}; and set chosen "$chosen $word"',
        "    end",
        '    test "$chosen" = "$argv"',
        "end",
    ]
    for command in program.walk():
        lines += rules_of(command, f"complete -c {program.name} -n '{test} {command.name}'")
    return "\n".join(lines) + "\n"
