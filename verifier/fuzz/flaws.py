"""What the evaluators find wrong with results other than verdicts. Each gives None if nothing."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from starfree.api.sampling import count, sample
from starfree.core.words import Word
from starfree.fuzz.referee import inside, words_over
from starfree.languages.spec import Spec
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_softmax


def conversion_flaw(
    source: Spec, output: Spec, more: tuple[Word, ...], budget: Budget
) -> str | None:
    if (output.alphabet, output.props) != (source.alphabet, source.props):
        return "it changes the symbols or the propositions"
    if source.judges_empty_word and not output.judges_empty_word and output.kind != "ltl":
        return "it loses the verdict on the empty word"
    keeps_outputs = output.kind in ("brasp", "transformer") and len(source.all_outputs) > 1
    if keeps_outputs and len(output.all_outputs) != len(source.all_outputs):
        return "it loses an output"
    pairs = [*zip(source.all_outputs, output.all_outputs, strict=False)] * keeps_outputs
    with suppress(*EXHAUSTED):
        for word in [*words_over(source.alphabet, source.props), *more]:
            if word or output.judges_empty_word:
                judged = bool(word) or source.judges_empty_word
                accepted = judged and source.evaluate(word, budget).accepted
                if output.evaluate(word, budget).accepted != accepted:
                    return f'it changes the verdict on "{word}"'
            for old, new in pairs[1:] if word else ():
                before, after = (spec.evaluate(word, budget) for spec in (source, output))
                if inside(before, old) != inside(after, new):
                    return f'it changes the output {old} on "{word}"'
    return None


def softmax_flaw(source: Spec, more: tuple[Word, ...], budget: Budget) -> str | None:
    """As `conversion_flaw`, of a softmax model that is compiled for just these words' length."""
    longest = max(map(len, [*words_over(source.alphabet, source.props), *more]))
    with suppress(*EXHAUSTED):
        flaw = conversion_flaw(source, to_softmax(source, longest, budget), more, budget)
        return flaw and f"under softmax, {flaw}"
    return None


def counting_flaw(spec: Spec, budget: Budget, limits: dict[str, Any]) -> str | None:
    """`count` against enumeration, and the labels that `sample` gives against the evaluator."""
    words = words_over(spec.alphabet, spec.props)
    length = len(words[-1])
    verdicts = [spec.evaluate(w, budget).accepted for w in words if len(w) == length]
    if (counted := count(spec, length, **limits)) != sum(verdicts):
        return f"it counts {counted} words of length {length}, and there are {sum(verdicts)}"
    if len(set(verdicts)) == 2:
        for word in sample(spec, (length, length + 3), 6, seed=0, rejected=0.5, **limits):
            if spec.evaluate(word, budget).accepted != word.accepted:
                return f'it samples "{word}" with the wrong label'
    return None
