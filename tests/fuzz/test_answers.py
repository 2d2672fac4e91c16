"""Which party is suspected when two answers contradict each other."""

import pytest

from starfree.core.words import read_word
from starfree.fuzz.answers import Disagreement, PartyAnswer, require_agreement


def word(text):
    return read_word(text, "ab")


@pytest.mark.parametrize(
    ("answers", "suspect"),
    [
        ([PartyAnswer("x", float("inf")), PartyAnswer("y", 1, 2, word("ab"), True)], "x"),
        ([PartyAnswer("x", 1, 2, word("ba"), True), PartyAnswer("y", -1, 2, word("ab"))], "x"),
        (
            [
                PartyAnswer("x", 0, 1, word("a{p}"), True),
                PartyAnswer("y", 0, 1, word("a{q}"), True),
            ],
            "x",
        ),
        ([PartyAnswer("x", 2, 3, word("aaa"), True), PartyAnswer("peer", 1, 2)], "peer"),
        ([PartyAnswer("x", 1, 2, word("aa"), True), PartyAnswer("peer", 2, 3)], "peer"),
        (
            [
                PartyAnswer("x", 1),
                PartyAnswer("y", 1, 2, word("ab"), True),
                PartyAnswer("z", -1, 2, word("b b")),
            ],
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
