"""`convert` of a model that has no exact translation."""

from itertools import product

import pytest
from enclosure_trials import Automaton
from helpers import EXAMPLES, command, refusal, seeded, short_texts

import starfree

pytest.importorskip("aalpy")

DYCK = "re:(a(ab)*b)*"


def box(accepts):
    return starfree.blackbox(lambda words: [accepts("".join(word)) for word in words], "a,b")


@seeded(6)
def test_a_model_that_is_right_gives_back_the_minimal_dfa(rng):
    language = Automaton(rng, "ab")
    learnt = starfree.convert(box(language.accepts), "dfa", max_length=8)
    assert str(learnt) == str(starfree.convert(language.spec(), "dfa"))


@seeded(6)
def test_no_smaller_dfa_is_right_up_to_the_length(rng):
    verdicts = {word: rng.random() < 0.5 for word in short_texts("ab", 8)}
    learnt, words = starfree.convert(box(verdicts.get), "dfa", max_length=2), short_texts("ab", 2)
    assert all(learnt.accepts(word) == verdicts[word] for word in words)
    fewer = min(len(learnt.states) - 1, 3)
    for targets in product(range(fewer), repeat=2 * fewer) if fewer else ():
        state = {"": 0}
        for word in words[1:]:
            state[word] = targets[2 * state[word[:-1]] + (word[-1] == "b")]
        assert len({(state[w], verdicts[w]) for w in words}) > len(set(state.values()))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gpt2_dyck2", {"next_symbols": True, "tokens": "a,b,BOS,EOS"}),
        ("lm_dyck2", {"greedy": True}),
    ],
)
def test_a_language_model_gives_a_program_for_its_language(model, options):
    program = starfree.convert(EXAMPLES / model, "brasp", max_length=16, **options)
    assert program.kind == "brasp"
    assert starfree.equivalent(program, DYCK, nonempty=True)  # one was not trained on that


def test_the_best_dfa_comes_with_how_far_it_is_proved():
    def wavers(words):  # no DFA can be proved beyond a word on which the answer has no sign
        wavers.calls += 1
        return [1e-9 * (-1) ** wavers.calls if len(w) > 4 else 2.0 * ("b" in w) - 1 for w in words]

    wavers.calls = 0
    with pytest.raises(starfree.Undecided, match=r"2 states is proved equal .* length 4") as stop:
        starfree.convert(starfree.blackbox(wavers, "a,b"), "dfa", max_length=9)
    assert starfree.equivalent(stop.value.best, "re:a*b.*")


def test_the_command_writes_the_best_and_exits_with_3(tmp_path):
    output = tmp_path / "best.json"
    asked = "--to", "dfa", "--max-length", 60, "--timeout", 4, "-o", output
    done = command("convert", EXAMPLES / "lm_dyck2", *asked)
    assert done.returncode == 3
    assert "--greedy" in done.stderr
    assert starfree.load(output).kind == "dfa"


def test_learning_needs_a_length_and_a_model():
    assert "length" in refusal(starfree.convert, box(bool), "dfa", greedy=True).message
    assert "model" in refusal(starfree.convert, DYCK, "dfa", greedy=True, max_length=3).message
