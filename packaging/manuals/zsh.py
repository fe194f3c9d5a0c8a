"""Writes completion for zsh."""

import re
from shlex import quote

from .command import Argument, Command, is_path


def escaped(text: str) -> str:
    return re.sub(r"[\\\[\]:]", r"\\\g<0>", text)


def values_of(argument: Argument) -> str:
    specs = []
    for value in argument.values:
        action = "_files" if is_path(value) else " "
        if value.endswith("=FILE"):
            action = '{compset -P 1 "*=" && _files}'
        specs.append(f":{escaped(value)}:{action}")
    return "".join(specs)


def option_specs(option: Argument) -> list[str]:
    excluded = option.excludes + ([] if option.repeats else option.flags)
    prefix = (f"({' '.join(excluded)})" if excluded else "") + ("*" if option.repeats else "")
    specs = []
    for flag in option.flags:
        joint = "=" if option.values and flag.startswith("--") else ""
        specs.append(f"{prefix}{flag}{joint}[{escaped(option.help)}]{values_of(option)}")
    return specs


def function_of(command: Command) -> str:
    specs = [spec for option in command.options for spec in option_specs(option)]
    specs += [("*" if positional.repeats else "") + values_of(positional) for positional in command.positionals]
    if command.commands:
        specs += [":command:->command", "*::argument:->argument"]
    call = " \\\n        ".join(["_arguments -S", *map(quote, specs)])
    if not command.commands:
        return f"{command.function}() {{\n    {call}\n}}\n"

    described = " ".join(quote(f"{child.words[-1]}:{child.summary}") for child in command.commands)
    cases = "".join(f"    argument:{child.words[-1]}) {child.function} ;;\n" for child in command.commands)
    return f"""\
{command.function}() {{
    local context state state_descr line
    local -A opt_args
    local -a names=({described})
    {call} && return
    case $state:$line[1] in
    command:*) _describe command names ;;
{cases}    *) return 1 ;;
    esac
}}
"""


def script(program: Command) -> str:
    return "\n".join([f"#compdef {program.name}\n", *map(function_of, program.walk()), f'{program.function} "$@"\n'])
