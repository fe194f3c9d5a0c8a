"""Writes completion for bash. It needs no function of bash-completion, so it can also be sourced."""

from shlex import quote
from string import Template

from .command import Command, is_path

SCRIPT = Template("""\
$function() {
    local current=$$2 previous=$$3 command=$name word commands options path_options other_options paths
    # bash makes three words of --flag=value.
    [[ $$previous != = ]] || previous=$${COMP_WORDS[COMP_CWORD - 2]}
    for word in "$${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case "$$command $$word" in
        $commands) command+=" $$word" ;;
        esac
    done
    case $$command in
$cases
    esac

    COMPREPLY=()
    if [[ " $$path_options " == *" $$previous "* ]]; then
        compopt -o default
    elif [[ " $$other_options " == *" $$previous "* ]]; then
        return
    elif [[ $$current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$$options" -- "$$current")
    elif [[ $$paths ]]; then
        compopt -o default
    else
        mapfile -t COMPREPLY < <(compgen -W "$$commands" -- "$$current")
    fi
}
complete -F $function $name
""")


def case_of(command: Command) -> str:
    valued = [(flag, is_path(option.values[0])) for option in command.options if option.values for flag in option.flags]
    variables = {
        "commands": [child.words[-1] for child in command.commands],
        "options": [flag for option in command.options for flag in option.flags],
        "path_options": [flag for flag, takes_path in valued if takes_path],
        "other_options": [flag for flag, takes_path in valued if not takes_path],
        "paths": ["yes"] if command.takes_paths else [],
    }
    assignments = "".join(f"        {name}={quote(' '.join(words))}\n" for name, words in variables.items())
    return f"    {quote(command.name)})\n{assignments}        ;;"


def script(program: Command) -> str:
    return SCRIPT.substitute(
        function=program.function,
        name=program.name,
        commands=" | ".join(quote(command.name) for command in program.walk()),
        cases="\n".join(map(case_of, program.walk())),
    )
