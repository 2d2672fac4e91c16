"""RASP's operations as B-RASP vectors, for inputs of bounded length.

An s-op takes finitely many values, so it is a case split, and its Python function is simply called
on each case. A selector is a set of keys for each case of its query. Widths and means come from
counting the selected positions, in the same way as for the weights, which keeps both sides alike.
"""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from starfree.core.errors import InputError, Undecided
from starfree.languages.terms import FALSE, TRUE
from starfree.runtime.trampoline import Steps, finish
from starfree.tracr.values import RaspVocabulary
from starfree.translate.drafting.bounded import BoundedDraft
from starfree.translate.drafting.cases import Variable

# The term for a set of selected positions, and the term for the positions that select just these.
_Selector: TypeAlias = Mapping[int, int]
_RAISES = object()


class Values(NamedTuple):
    """An s-op: a Python value for each case of a variable."""

    variable: Variable
    values: list[Any]


def _identity(value: Any) -> object:
    """Python's equality is too coarse: a function can tell 1 from 1.0 and from True."""
    if isinstance(value, tuple):
        return type(value), *map(_identity, value)
    if isinstance(value, float):
        return type(value), value.hex()
    return type(value), value if isinstance(value, Hashable) else id(value)


_NOTHING = Values((TRUE,), [None])


class RaspLowering:
    """`raising` collects terms: the interpreter raises on a word if one holds at some position."""

    def __init__(self, draft: BoundedDraft, symbols: RaspVocabulary) -> None:
        self._draft, self._terms, self._symbols = draft, draft.terms, symbols
        self._known: dict[int, Any] = {}  # by id, since an s-op's == makes another s-op
        self.raising: list[int] = []

    def run(self, sop: Any) -> Values:
        found: Values = finish(self._visit(sop), self._draft.budget)
        return found

    def _visit(self, expression: Any) -> Steps[Any]:
        if id(expression) not in self._known:
            parts = []
            for child in expression.children:
                parts.append((yield self._visit(child)))
            self._draft.stage = re.sub(r"\W+", "_", expression.name, flags=re.ASCII).strip("_")
            self._known[id(expression)] = self._lowered(expression, parts)
        return self._known[id(expression)]

    def _lowered(self, expression: Any, parts: list[Any]) -> Values | _Selector:
        from tracr.rasp import rasp

        terms, longest, kind = self._terms, self._draft.words.longest, type(expression)
        if kind is rasp.TokensType:
            names, tokens = self._symbols.names, self._symbols.by_name
            return Values(
                tuple(terms.atom("symbol", s, "i") for s in names), [tokens[s] for s in names]
            )
        if kind is rasp.IndicesType:
            places = (terms.atom("mod", (longest + 1, k + 1), "i") for k in range(longest))
            return Values(tuple(places), list(range(longest)))
        if kind is rasp.Full:
            return Values((TRUE,), [expression.fill])
        if kind is rasp.Map:
            return self._mapped(
                lambda _, x: x if x is None else expression.f(x), _NOTHING, parts[0]
            )
        if kind in (rasp.SequenceMap, rasp.LinearSequenceMap):
            return self._mapped(lambda x, y: None if None in (x, y) else expression.f(x, y), *parts)
        if kind in (rasp.LengthType, rasp.SelectorWidth):
            return self._width(parts[0] if parts else {TRUE: TRUE})
        if kind is rasp.Aggregate:
            return self._aggregate(parts[0], parts[1], expression.default)
        if kind is rasp.Select:
            return self._select(expression.predicate, *parts)
        if kind is rasp.SelectorNot:
            return {terms.negate(hit): asks for hit, asks in parts[0].items()}
        if kind in (rasp.SelectorAnd, rasp.SelectorOr):
            return self._combined(terms.all if kind is rasp.SelectorAnd else terms.any, *parts)
        hint = "tracr does not compile it either"
        raise InputError(f"{expression.label} is a {kind.__name__}, which has no translation", hint)

    def _mapped(
        self,
        function: Callable[[Any, Any], Any],
        left: Values,
        right: Values,
        identity: Callable[[Any], object] = _identity,
    ) -> Values:
        """The function on each pair of values that can meet, or None where it raises."""
        draft, numbers, values, targets = self._draft, dict[object, int](), list[Any](), {}
        for k, m in draft.pairs(left.variable, right.variable):
            draft.budget.tick()
            value = _attempt(function, left.values[k], right.values[m])
            key = _RAISES if value is _RAISES else identity(value)
            targets[k, m] = numbers.setdefault(key, len(numbers))
            values += [value] * (len(numbers) - len(values))
        if len(values) > (most := draft.budget.configuration.nearly_hard.max_cases):
            raise Undecided(f"the s-op {draft.stage} takes more than {most:,} values")
        variable = draft.grouped(left.variable, right.variable, targets)
        self.raising += (case for case, v in zip(variable, values, strict=True) if v is _RAISES)
        return Values(variable, [None if value is _RAISES else value for value in values])

    def _select(
        self, predicate: Callable[[Any, Any], Any], keys: Values, queries: Values
    ) -> _Selector:
        draft, terms, rows = self._draft, self._terms, []
        for asks, query in zip(*queries, strict=True):
            draft.budget.check()
            answers = [_attempt(lambda k, q: bool(predicate(k, q)), k, query) for k in keys.values]
            hit, bad = (
                [
                    case
                    for case, answer in zip(keys.variable, answers, strict=True)
                    if answer is wanted
                ]
                for wanted in (True, _RAISES)
            )
            rows.append((TRUE if len(hit) == len(answers) else terms.any(sorted(hit)), asks))
            self.raising.append(terms.all([asks, draft.exists("1", terms.any(bad))]))
        return self._selector(rows)

    def _combined(
        self, connective: Callable[[list[int]], int], left: _Selector, right: _Selector
    ) -> _Selector:
        ours, theirs = list(left.items()), list(right.items())
        return self._selector(
            (connective([ours[k][0], theirs[m][0]]), self._terms.all([ours[k][1], theirs[m][1]]))
            for k, m in self._draft.pairs(list(left.values()), list(right.values()))
        )

    def _selector(self, rows: Iterable[tuple[int, int]]) -> _Selector:
        asking = defaultdict(list)
        for hit, asks in rows:
            asking[self._draft.named(hit)].append(asks)
        if len(asking) == 1:
            return dict.fromkeys(asking, TRUE)
        return {hit: self._draft.named(self._terms.any(asks)) for hit, asks in asking.items()}

    def _among(self, selector: _Selector, case: int) -> _Selector:
        return self._selector(
            (self._terms.all([hit, case]), asks) for hit, asks in selector.items()
        )

    def _width(self, selector: _Selector) -> Values:
        counts = self._draft.counted("1", selector)
        return Values(tuple(counts.values()), list(counts))

    def _aggregate(self, selector: _Selector, sop: Values, default: Any) -> Values:
        """The default if nothing is selected, the value if one is, and otherwise the mean."""
        draft, terms = self._draft, self._terms
        always = all(draft.always_finds(asks, "1", hit) for hit, asks in selector.items())
        cases = [(FALSE if always else terms.negate(draft.at_least(1, "1", selector)), default)]
        if draft.refutes(several := draft.at_least(2, "1", selector)):
            several = FALSE
        for case, value in zip(*sop, strict=True):
            fetched = draft.fetched("rightmost", "1", selector, case)
            cases.append((terms.all([fetched, terms.negate(several)]), value))
        if several != FALSE:
            cases += self._means(selector, sop, several)
        variable = tuple(draft.named(case) for case, _ in cases)
        return self._mapped(lambda _, x: x, _NOTHING, Values(variable, [v for _, v in cases]))

    def _means(self, selector: _Selector, sop: Values, several: int) -> Iterator[tuple[int, Any]]:
        """Where several positions are selected: each mean, with its term. Only numbers have one."""
        terms, cases = self._terms, list(zip(*sop, strict=True))
        numbers = {case: value for case, value in cases if isinstance(value, int | float)}
        others = terms.any(case for case, _ in cases if case not in numbers)
        bad = self._draft.at_least(1, "1", self._among(selector, others))
        yield terms.all([several, bad]), _RAISES
        in_any_order = _sums_in_any_order(numbers.values(), self._draft.words.longest)
        addends = Values((TRUE,), [()])
        for more in (self._by_value if in_any_order else self._by_position)(selector, numbers):
            addends = self._mapped(tuple.__add__, addends, more, _state_of_sum)
        for case, each in zip(*addends, strict=True):
            if len(each) > 1:
                yield terms.all([case, terms.negate(bad)]), sum(each) / len(each)

    def _by_value(self, selector: _Selector, numbers: Mapping[int, float]) -> Iterator[Values]:
        """For each number, a tuple that has it once for each selected position that holds it."""
        for case, value in numbers.items():
            variable, counts = self._width(self._among(selector, case))
            yield Values(variable, [(value,) * count for count in counts])

    def _by_position(self, selector: _Selector, numbers: Mapping[int, float]) -> Iterator[Values]:
        """The number at each selected position from the left, as a tuple that is empty for none."""
        draft, terms = self._draft, self._terms
        for _ in range(draft.words.longest):
            first = [draft.fetched("leftmost", "1", selector, case) for case in numbers]
            none = draft.named(terms.negate(terms.any(first)))
            yield Values((none, *first), [(), *((value,) for value in numbers.values())])
            selector = self._selector(
                (terms.all([hit, draft.exists("j<i", hit)]), asks) for hit, asks in selector.items()
            )


def _sums_in_any_order(numbers: Iterable[float], most: int) -> bool:
    """Whether rounding cannot tell in which order up to `most` of these numbers are added."""
    addends = [number for number in numbers if number != 0]
    if len(addends) < 2 or all(isinstance(number, int) for number in addends):
        return True
    if not all(abs(number) < 2**53 for number in addends):
        return False
    steps_in_one = max(Fraction(number).denominator for number in addends)
    return most * max(abs(Fraction(number)) for number in addends) * steps_in_one < 2**53


def _state_of_sum(addends: tuple[float, ...]) -> object:
    """All that Python's `sum` remembers of these: their running total and, from 3.12, its error."""
    total = reduce(operator.add, addends, 0)
    return len(addends), _identity(total), _identity(sum((*addends, -total)))


def _attempt(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    try:
        return function(left, right)
    except MemoryError:
        raise
    except Exception:
        return _RAISES
