"""The command line. The options come from `starfree.core.options`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, NamedTuple

from starfree.api.targets import ATTENTIONS, LEARNING, MASKS, TARGETS
from starfree.cli.parser import Parser, whole
from starfree.cli.service_arguments import add_remote_arguments, add_serve_arguments
from starfree.core.options import CHECKS, EQUIVALENCE, LIMITS, SAMPLES, Options
from starfree.core.version import VERSION
from starfree.inputs.kinds import INPUT_KINDS


class _Usage(NamedTuple):
    summary: str
    inputs: str
    group: int
    example: str


_COMMANDS = {
    "equiv": _Usage("do A and B accept the same words?", "AB", EQUIVALENCE, "dyck2.brasp dyck2.fo"),
    "subset": _Usage(
        "does B accept every word that A accepts?",
        "AB",
        CHECKS,
        "dyck2.brasp 'fo:exists x. Q_r(x)'",
    ),
    "empty": _Usage("does A accept nothing?", "A", CHECKS, "dyck2.brasp --max-length 1"),
    "errors": _Usage(
        "on how many words of each length do A and B differ?",
        "AB",
        EQUIVALENCE,
        "dyck2.safetensors 're:(lr)*' --max-length 12",
    ),
    "run": _Usage("is the word accepted? shows the trace", "A", LIMITS, "dyck2.brasp llrr"),
    "info": _Usage("alphabet, size, depth and states of the minimal DFA", "A", LIMITS, "dyck2.fo"),
    "classify": _Usage("what kind of transformer does A need?", "A", LIMITS, "'re:(aa)*'"),
    "convert": _Usage("write A in another form", "A", LIMITS, "dyck2.brasp --to fo"),
    "simplify": _Usage(
        "write a smaller program, proved equal to A", "A", LIMITS, "dyck2.safetensors"
    ),
    "count": _Usage("how many words does A accept?", "A", LIMITS, "dyck2.re --length 40"),
    "sample": _Usage(
        "draw words of A, as JSON Lines", "A", LIMITS, "dyck2.re --length 1..50 -n 10 --seed 1"
    ),
    "gate": _Usage(
        "does every check in a manifest come out as expected?",
        "",
        EQUIVALENCE,
        "starfree.toml --junit report.xml",
    ),
}
# What a usage line has after the inputs.
_MORE = {
    "errors": ["--max-length N"],
    "run": ["WORD"],
    "convert": ["--to KIND"],
    "gate": ["[MANIFEST]"],
    **dict.fromkeys(("count", "sample"), ("--length N",)),
}
_ANSWERS = {
    **dict.fromkeys(("equiv", "subset", "empty"), "0 proved, 1 refuted"),
    "run": "0 accepted, 1 rejected",
    "gate": "0 all passed, 1 some failed",
}
_SHELLS = ("bash", "zsh", "fish")
_GATE_HELP = {"jobs": "checks at a time (one for each core)"}


def _exit_codes(answers: str) -> str:
    return f"exit codes: {answers}, 2 bad input, 3 undecided"


def command_line(first: str = "") -> Parser:
    """If the `first` word names a command on inputs, the others are left out, which saves time."""
    parser = Parser(
        prog="starfree",
        description="An equivalence checker for what transformers compute.",
        epilog=_exit_codes("0 proved or accepted, 1 refuted or rejected"),
    )
    parser.add_argument("--version", action="version", version=f"starfree {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(
        name: str, summary: str, example: str, codes: str = "", needs: str = "[options]"
    ) -> Parser:
        command = commands.add_parser(
            name,
            usage=f"%(prog)s {needs}",
            help=summary,
            description=summary,
            epilog=f"example: starfree {name} {example}\n{codes}".rstrip(),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.commands.append(command)
        return command

    for name, usage in _COMMANDS.items():
        if first in _COMMANDS and name != first:
            continue
        codes = _exit_codes(_ANSWERS.get(name, "0 done"))
        needs = " ".join([*usage.inputs, *_MORE.get(name, ()), "[options]"])
        command = add_command(name, usage.summary, usage.example, codes, needs)
        command.set_defaults(group=usage.group, json=False)
        for side in usage.inputs:
            kinds = ", ".join(INPUT_KINDS)
            text = f"a file, a model's folder, KIND:TEXT, or KIND:- for standard input ({kinds})"
            command.add_argument("inputs", metavar=side, action="append", help=text)
        _add_own_arguments(name, command)
        options = [option for option in fields(Options) if option.metadata["group"] <= usage.group]
        _add_options(command.add_argument, options, _GATE_HELP if name == "gate" else {})
        if usage.group >= CHECKS:
            add_remote_arguments(command)
    if first in _COMMANDS:
        return parser
    summary = "does a certificate prove its claim? checks it without the engines"
    codes, needs = _exit_codes("0 it does, 1 it does not"), "CERTIFICATE A [B] [options]"
    _add_audit_arguments(
        add_command("audit", summary, "dyck2.cert dyck2.brasp dyck2.ltl", codes, needs)
    )
    summary = "answer these questions over gRPC"
    add_serve_arguments(add_command("serve", summary, "--port 0 --workers 1"))
    summary = "do all engines, translations and installed peers agree on random inputs?"
    codes = "exit codes: 0 they agree, 1 they do not, 2 bad input"
    _add_fuzz_arguments(add_command("fuzz", summary, "--seed 1 --seconds 1", codes))
    summary = "print a script with which a shell completes this command"
    add_command("completion", summary, "bash > starfree.bash", needs="SHELL").add_argument(
        "shell", choices=_SHELLS, metavar="SHELL", help=", ".join(_SHELLS)
    )
    return parser


def _add_own_arguments(name: str, command: Parser) -> None:
    """Those of a command on inputs that are neither its inputs nor the library's options."""
    add = command.add_argument
    match name:
        case "run":
            add("word", metavar="WORD", help="as llrr, 'open close' or 'a{p,q} b'")
            add("--plot", metavar="FILE", help="also draw the attention, as .png, .svg or .pdf")
        case "errors":
            _add_errors_arguments(command)
        case "gate":
            _add_gate_arguments(command)
        case "count" | "sample":
            _add_sampling_arguments(name, command)
        case "convert":
            _add_convert_arguments(command)
        case "classify":
            add("--depth", action="store_true", help="also bound the attention depth that A needs")
    if name in ("convert", "simplify"):
        add("-o", "--output", metavar="FILE", help="instead of standard output")
    elif name != "sample":
        add("--json", action="store_true", help="print one JSON object")


def _add_errors_arguments(command: Parser) -> None:
    add = command.add_argument
    add("--csv", action="store_true", help="print the table as CSV")
    add("--plot", metavar="FILE", help="also draw it, as .png, .svg or .pdf")
    add("--words", metavar="FILE", help="write the wrong words that were met, as `sample` does")
    text = "words to draw at each length, for the estimate (%(default)s)"
    add("--samples", type=whole(0), default=SAMPLES, metavar="COUNT", help=text)
    add("--seed", type=whole(0, 10**18), default=0, metavar="S", help="of those draws (0)")


def _add_sampling_arguments(name: str, command: Parser) -> None:
    add = command.add_argument
    add("--length", required=True, metavar="N|M..N", help="one length, or a range with both ends")
    if name == "sample":
        add("-n", type=whole(0), default=1, metavar="COUNT", help="how many words (1)")
        add("--seed", type=whole(0, 10**18), metavar="S", help="fixes the words; random by default")
        text = "this fraction of the words is outside the language (0)"
        add("--rejected", type=float, default=0.0, metavar="FRACTION", help=text)
        text = "also write the legal next symbols after each prefix"
        add("--next-symbols", dest="continuations", action="store_true", help=text)
        text = "for those of a counting program: how long a word may be (2N + 2)"
        add("--horizon", dest="viable_within", type=whole(0), metavar="H", help=text)


def _add_convert_arguments(command: Parser) -> None:
    add = command.add_argument
    add("--to", required=True, choices=TARGETS, metavar="KIND", help=", ".join(TARGETS))
    add("--verify", action="store_true", help="prove the output equivalent to A first")
    text = "of a transformer: hard, or softmax up to --max-length"
    add("--attention", choices=ATTENTIONS, help=text)
    text = "the longest word that a softmax model, or a model's DFA, must be right on"
    add("--max-length", dest="up_to", metavar="N", help=text)
    text = "of a program: only non-strict masks, or only leftmost attention to the past"
    add("--masks", choices=MASKS, help=text)
    text = "search for the least attention depth, with attention that looks either way"
    add("--shallow", action="store_true", help=text)
    learning = command.section("the check by which a model's DFA is learnt")
    _add_options(learning, [o for o in fields(Options) if o.name in LEARNING], {}, "check_")


def _add_audit_arguments(command: Parser) -> None:
    add = command.add_argument
    add("certificate", metavar="CERTIFICATE", help="as --certificate wrote it")
    add("left", metavar="A", help="the input of that check, as a file or KIND:TEXT")
    add("right", metavar="B", nargs="?", help="its second input, if it had one")
    add("--witness", metavar="FOLDER", help="also write the proof as model.aig and witness.aig")
    add("--json", action="store_true", help="print one JSON object")
    _add_options(add, [o for o in fields(Options) if o.metadata["group"] == LIMITS], {})


def _add_fuzz_arguments(command: Parser) -> None:
    add = command.add_argument
    add("--seed", type=whole(0, 10**18), metavar="S", help="fixes the cases; random by default")
    add("--seconds", type=whole(0), default=60, metavar="N", help="start cases for so long (60)")
    add("--timeout", default=2, metavar="SECONDS", help="for each step of a case (%(default)s)")
    text = "the folder that disagreements are saved in (%(default)s)"
    add("-o", "--output", default="starfree-fuzz", metavar="DIR", help=text)
    add("--replay", nargs="+", metavar="DIR", help="run these saved cases, and no others")
    add("--json", action="store_true", help="print one JSON object")


def _add_gate_arguments(command: Parser) -> None:
    command.add_argument(
        "manifest",
        nargs="?",
        default="starfree.toml",
        metavar="MANIFEST",
        help="starfree.toml by default; its options override those given here",
    )
    command.add_argument("--junit", metavar="FILE", help="also write JUnit XML")
    command.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler's workers")


def _add_options(
    add: Callable[..., object],
    options: list[Field[Any]],
    own_help: dict[str, str],
    prefix: str = "",
) -> None:
    for option in options:
        flag, about = "--" + option.name.replace("_", "-"), option.metadata
        kind = {"metavar": about["metavar"]} if about["metavar"] else {"action": "store_true"}
        add(flag, dest=prefix + option.name, help=own_help.get(option.name, about["help"]), **kind)
