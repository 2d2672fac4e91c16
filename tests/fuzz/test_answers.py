"""Which party is suspected when two answers contradict each other."""

import pytest

from starfree.core.words import read_word
from starfree.fuzz.answers import Answer, Disagreement, require_agreement


def word(text):
    return read_word(text, "ab")


@pytest.mark.parametrize(
    ("answers", "suspect"),
    [
        ([Answer("x", float("inf")), Answer("y", 1, 2, word("ab"), True)], "x"),
        ([Answer("x", 1, 2, word("ba"), True), Answer("y", -1, 2, word("ab"))], "x"),
        ([Answer("x", 0, 1, word("a{p}"), True), Answer("y", 0, 1, word("a{q}"), True)], "x"),
        ([Answer("x", 2, 3, word("aaa"), True), Answer("peer", 1, 2)], "peer"),
        ([Answer("x", 1, 2, word("aa"), True), Answer("peer", 2, 3)], "peer"),
        (
            [Answer("x", 1), Answer("y", 1, 2, word("ab"), True), Answer("z", -1, 2, word("b b"))],
            None,
        ),
    ],
)
def test_who_is_suspected(answers, suspect):
    if suspect is None:
        assert require_agreement(answers) is None
        return
    with pytest.raises(Disagreement) as found:
        require_agreement(answers)
    assert found.value.suspect == suspect
