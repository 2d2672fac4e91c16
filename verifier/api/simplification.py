"""A smaller program with the same outputs."""

from __future__ import annotations

from starfree.api.conversions import Conversion, require_proof
from starfree.core.errors import InternalError
from starfree.core.names import Namer, listed
from starfree.core.options import LIMITS, Options
from starfree.core.words import Word
from starfree.inputs.files import Input, read_alone
from starfree.languages.brasp.program import ProgramBase
from starfree.languages.spec import Spec
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import Budget

_SEARCH_SHARE = 0.75  # of the time; the rest is for checking the text of the result
_REPLAYED_WORDS = 10  # on which the evaluator compares the result with the input


def simplify(spec: Input, **options: object) -> Spec:
    """A smaller B-RASP program that is proved equal on all outputs.

    Each vector that survives keeps its name and its values. Any other kind of input is converted
    first. When time runs short, the result is what has been proved so far.
    """
    output = simplification(spec, Options.of(options, LIMITS)).output
    assert isinstance(output, Spec)
    return output


def simplification(given: Input, options: Options) -> Conversion:
    require_room_to_import("numpy")
    from starfree.languages.brasp.expansion import Expansion
    from starfree.simplifier.search import Simplifier
    from starfree.translate.routes import to_brasp

    with Budget(options.timeout, options.memory) as budget:
        source = read_alone(given, options, budget)
        program, notes = to_brasp(source, budget), source.notes(budget)
        if any(node.op == "token" for node in program.terms.nodes):
            Expansion(program, budget)  # which refuses `token` without symbols
            program = program.over(program.alphabet)
        symbols = program.alphabet
        if not program.vocabulary.alphabet:  # one more symbol stands for all that a check may add
            symbols += (Namer(symbols).fresh("other"),)
        elif source.vocabulary.alphabet is None:
            notes.append(
                f"the input declares no alphabet, and the output is for {listed(symbols)} only; "
                "--alphabet names more"
            )
        search = Simplifier(program, symbols, budget.share(_SEARCH_SHARE))
        stop = search.run()
        result = search.netlist.result(budget)
        for word in search.samples.words[-_REPLAYED_WORDS:]:
            _require_same_run(program, result, word, budget)
        require_proof(result, result, options, budget)  # of its text
    notes.append(f"{_size(program)} became {_size(result)}, proved equal on all outputs")
    if stop or search.undecided:
        notes.append("some further steps were not proved in time; --timeout gives more")
    return Conversion(result, tuple(notes))


def _require_same_run(old: ProgramBase, new: ProgramBase, word: Word, budget: Budget) -> None:
    """The steps are proved. This has the plain evaluator watch over how they are put together."""
    before, after = old.evaluate(word, budget), new.evaluate(word, budget)
    kept = after._vectors.keys() & before._vectors.keys()
    if before.accepted != after.accepted or any(
        before._vectors[k] != after._vectors[k] for k in kept
    ):
        raise InternalError(f'simplification changes a vector on the word "{word}"')


def _size(program: ProgramBase) -> str:
    counts = {
        "operation": len(program.operations),
        "attention": sum(operation.attention is not None for operation in program.operations),
    }
    return " with ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items())
