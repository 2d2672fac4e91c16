"""From one kind of input to another, or to a picture or another tool's format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from starfree.api.targets import LEARNING, WITH_VECTORS, Target
from starfree.core import input_limits
from starfree.core.errors import InputError, InternalError, Undecided, printable
from starfree.core.names import listed
from starfree.core.options import LIMITS, Options
from starfree.core.words import Signature
from starfree.inputs.alphabets import signature_of
from starfree.inputs.files import Input, read, read_alone
from starfree.inputs.kinds import BINARY_KINDS, INPUT_KINDS
from starfree.inputs.raw import RawInput
from starfree.languages.re.expression import Expression
from starfree.languages.spec import Spec
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import MEGABYTE, Budget, out_of_time

_KEEP_OUTPUTS = ("brasp", "transformer")  # the targets that keep every output
_SEARCH_SHARE = 0.85  # of the time, for a DFA or a shallow program; the rest is for converting it


class Picture(str):
    """SVG text, which a notebook draws."""

    def _repr_svg_(self) -> str:
        return str(self)


class Conversion(NamedTuple):
    output: Spec | str
    notes: tuple[str, ...]  # how the input was read, what was lost, and what was proved


def convert(
    spec: Input,
    to: str,
    *,
    verify: bool = False,
    attention: str | None = None,
    max_length: int | None = None,
    masks: str | None = None,
    shallow: bool = False,
    **options: object,
) -> Spec | str:
    """The same language as another kind, or as text for `dot`, `svg`, `tikz`, `hoa` and `mona`.

    With `attention="softmax"`, and for `onnx`, the model is right up to `max_length` symbols.
    With `masks`, a program has only "non-strict" masks, or only "leftmost" attention to the past.
    With `shallow`, a program or a model has the least attention depth that a search finds.
    Of a softmax model or a black box, a DFA is learnt and proved up to `max_length`. That check
    takes `next_symbols`, `greedy` and `arithmetic`. If it fails, `Undecided.best` has the output.
    With `verify`, the output is written out, read again, and proved equivalent to the input.
    Raises `InputError` if that kind cannot hold the language, and `Undecided` at a limit.
    """
    check = {name: options.pop(name, None) for name in LEARNING}
    target = Target.of(to, attention, max_length, masks, shallow, **check)
    return conversion(spec, target, Options.of(options, LIMITS), verify).output


def conversion(given: Input, target: Target, options: Options, verify: bool = False) -> Conversion:
    if verify and target.kind not in INPUT_KINDS:
        message = f"{target.kind} cannot be read back, and so cannot be verified"
        raise InputError(message, f"--verify is for {', '.join(INPUT_KINDS)}")
    with Budget(options.timeout, options.memory) as budget:
        source = read_alone(given, options, budget)
        if _is_learnt(source, target):
            return _through_learnt_dfa(source, target, options, budget)
        if target.max_length is not None and target.attention != "softmax":
            hint = "--max-length goes with --attention softmax, --to onnx, or a softmax model"
            raise InputError("this conversion holds for every length", hint)
        return _translated(source, target, options, verify, budget)


def _translated(
    source: Spec, target: Target, options: Options, verify: bool, budget: Budget
) -> Conversion:
    start, notes = source, list(source.notes(budget))
    if target.shallow:
        from starfree.api.depth import shallowest

        start, note = shallowest(source, options, budget.share(_SEARCH_SHARE))
        notes.append(note)
    output = _convert(start, target, signature_of([start], options), budget)
    notes += _losses(source, output, target, budget)
    if isinstance(output, Spec):
        file = RawInput(output.kind, "the output", _content(output, budget))
        notes += [_verified(source, file, target, options, budget)] if verify else []
    return Conversion(output, tuple(notes))


def _is_learnt(source: Spec, target: Target) -> bool:
    """A model that is asked for as softmax, and can be written as it is, stays as it is."""
    as_it_is = target.attention == "softmax" and (source.has_weights or source.kind == target.kind)
    is_opaque = source.is_model and not source.has_dfa and target.max_length is not None
    return (is_opaque and not as_it_is) or any(getattr(target, name) for name in LEARNING)


def _through_learnt_dfa(
    model: Spec, target: Target, options: Options, budget: Budget
) -> Conversion:
    """The output is always proved equal to the DFA, so the DFA's proof holds of it too."""
    require_room_to_import("numpy")
    from starfree.api.learning import learn

    check = replace(options, **{name: getattr(target, name) for name in (*LEARNING, "max_length")})
    dfa, notes, shortfall = learn(model, check, budget.share(_SEARCH_SHARE))
    onward = target if target.attention == "softmax" else target._replace(max_length=None)
    try:
        output, more = _translated(dfa, onward, options, True, budget)
    except (InputError, Undecided) as stop:
        if shortfall is None:
            raise
        raise Undecided(f"{shortfall}; and it was not converted: {stop}") from None
    notes += tuple(
        note.replace("to the input", "to that DFA") for note in more if target.kind != "dfa"
    )
    if shortfall is None:
        return Conversion(output, notes)
    unproved = Undecided("\nnote: ".join(map(printable, (shortfall, *notes))))
    unproved.best = output
    raise unproved


def _convert(spec: Spec, target: Target, signature: Signature, budget: Budget) -> Spec | str:
    from starfree.translate import class_routes, routes

    if (to := target.kind) not in WITH_VECTORS:
        spec.require_verdict()
    if spec.vocabulary.implied:  # a class such as \s is translated for these symbols only
        spec = spec.over(signature.symbols)
        spec.vocabulary.require_composed()
    match to:
        case "brasp" if target.masks:
            return class_routes.to_masked(spec, target.masks, budget)
        case "crasp":
            return class_routes.to_counting(spec, signature, budget)
        case "brasp":
            return routes.to_brasp(spec, budget)
        case "fo":
            return routes.to_formula(spec, budget)
        case "ltl":
            return routes.to_temporal(spec, budget)
        case "re":
            return routes.to_expression(spec, signature, budget)
        case "dfa":
            return routes.to_table(spec, signature, budget)
        case "transformer" if target.attention == "softmax":
            return routes.to_softmax(spec, target.max_length, budget)
        case "transformer":
            model = routes.to_transformer(spec, budget)
            if target.attention and any(head.softmax for head in model.layout.heads):
                raise InputError("softmax cannot be made hard attention", path=spec.name)
            return model
        case "onnx":
            return spec if spec.kind == "onnx" else _as_onnx(spec, target.max_length, budget)
    return _export(spec, to, signature, budget)


def _as_onnx(spec: Spec, max_length: int | None, budget: Budget) -> Spec:
    require_room_to_import("numpy")
    from starfree.models.exporters.onnx import require_tokens, write_onnx
    from starfree.translate.routes import to_softmax

    require_tokens(spec.alphabet, spec.props, spec.name)
    content = write_onnx(to_softmax(spec, max_length, budget), budget)
    return read(RawInput("onnx", spec.name, content), Options(), budget)


def _export(spec: Spec, to: str, signature: Signature, budget: Budget) -> str:
    from starfree.automata.export.dot import write_dot
    from starfree.automata.export.hoa import write_hoa
    from starfree.automata.export.svg import draw_svg, find_graphviz
    from starfree.automata.export.tikz import write_tikz
    from starfree.translate.fo_to_mona import MonaProgram
    from starfree.translate.routes import to_dfa, to_mona

    if to == "mona":
        program = MonaProgram(signature, budget)
        sentence = to_mona(spec, program, signature, budget)
        return program.text(sentence, ["The models are the accepted words, but for the empty one."])
    graphviz = find_graphviz() if to == "svg" else None
    write = {"hoa": write_hoa, "tikz": write_tikz}.get(to, write_dot)
    text = write(to_dfa(spec, signature, budget), budget)
    return Picture(draw_svg(graphviz, text, budget)) if graphviz else text


def _losses(source: Spec, output: Spec | str, target: Target, budget: Budget) -> Iterator[str]:
    if target.max_length is not None:
        yield f"the output may be wrong on words of more than {target.max_length} symbols"
    elif source.longest is not None and target.kind not in BINARY_KINDS:
        yield f"the output rejects every word of more than {source.longest} symbols"
    if len(source.all_outputs) > 1 and target.kind not in WITH_VECTORS:
        yield f"only the first output, {source.all_outputs[0]}, is converted"
    if not isinstance(output, Spec):
        return
    if source.judges_empty_word and not output.judges_empty_word:
        what = "a program without markers" if target.shallow else output.kind
        yield f"the verdict on the empty word is lost, since {what} has none"
    if isinstance(output, Expression) and output.has_star(budget):
        yield "the language is not star-free, so the expression has a star"
    if source.vocabulary.alphabet is None and output.vocabulary.alphabet:
        yield (
            f"the input declares no alphabet, and the output is for {listed(output.alphabet)} only;"
            " --alphabet names more"
        )


def _content(output: Spec, budget: Budget) -> bytes:
    """The output as a file, unless that is more than could be read again."""
    if any(
        len(getattr(output, s, ())) > input_limits.DEFINITIONS
        for s in ("operations", "definitions")
    ):
        raise Undecided(
            f"the result would pass the limit of {input_limits.DEFINITIONS:,} definitions"
        )
    content = output.content(budget)
    most = input_limits.WEIGHT_BYTES if output.kind in BINARY_KINDS else input_limits.TEXT_BYTES
    if len(content) > most:
        raise Undecided(f"the result would pass the limit of {most // MEGABYTE} MiB")
    return content


def require_proof(source: Spec, output: Spec, options: Options, budget: Budget) -> None:
    """Write the output out, read it again, and prove that equal to the source."""
    file = RawInput(output.kind, "the output", _content(output, budget))
    _verified(source, file, Target(output.kind), options, budget)


def _verified(
    source: Spec, output: RawInput, target: Target, options: Options, budget: Budget
) -> str:
    """Prove what the output's file says, with no option to fill in what it lacks.

    Weights that were compiled for a `max_length` are proved in float32.
    """
    from starfree.api.outputs import check_outputs

    def fault(what: str) -> InternalError:
        return InternalError(f"the conversion to {output.kind} {what}")

    try:
        written = read(output, Options(), budget)
    except InputError as error:
        if "limit" in error.message:
            raise Undecided(f"the output is too large to be read back: {error.message}") from None
        raise fault(f"cannot be read back: {error.message}") from None
    if (written.alphabet, written.props) != (source.alphabet, source.props):
        raise fault("changes the symbols or the propositions")
    if output.kind in _KEEP_OUTPUTS and len(written.all_outputs) < len(source.all_outputs):
        raise fault("loses an output")
    if source.judges_empty_word and not written.judges_empty_word and not target.drops_empty_word:
        raise fault("loses the verdict on the empty word")
    budget.check()
    longest = min((n for n in (source.longest, target.max_length) if n is not None), default=None)
    float32 = target.max_length is not None and output.kind == "transformer"
    rest = Options(
        timeout=budget.remaining(),
        memory=options.memory,
        jobs=options.jobs,
        max_length=longest,
        arithmetic="float32" if float32 else None,
    )
    result = check_outputs(source, written, rest)
    if result.counterexample:
        what = "an output" if result.vectors else "the verdict"
        raise fault(f'changes {what} on the word "{result.counterexample}"')
    if result.verdict != "proved":
        reason = result.reason if budget.remaining() else str(out_of_time(options.timeout))
        raise Undecided(f"the output was made, and not proved equivalent: {reason}")
    reach = "every length" if longest is None else f"lengths up to {longest}"
    return f"the output is proved equivalent to the input, for {reach}" + ", in float32" * float32
