"""Categorical vectors, `if`, fixed distances and several outputs: reading, running and checking."""

import json

import pytest
from helpers import ENGINES, EXAMPLES, as_letters, command, each_engine, parsed, refusal, seeded

import starfree
from starfree.fuzz.inputs.categorical import random_categorical_program
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.fuzz.referee import as_word
from starfree.languages.brasp import extended_evaluator
from starfree.languages.brasp.expansion import Expansion
from starfree.languages.brasp.extended import ExtendedProgram
from starfree.runtime.budget import Budget

HEAD, AHEAD = EXAMPLES / "induction.brasp", EXAMPLES / "induction_ahead.brasp"
STRICT = "brasp:" + HEAD.read_text().replace("j<=i", "j<i")


def words(rng, sample):
    lengths = (0, 1, 2, 3, 5, 12)[not sample.judges_empty :]
    return [rng.choices(letters(sample.symbols, sample.props), k=n) for n in lengths]


@seeded(60)
def test_the_evaluator_agrees_with_two_one_hot_expansions(rng):
    sample = random_categorical_program(rng)
    program, by_hand = parsed(sample), parsed(sample.one_hot())
    expansion = Expansion(program, Budget())
    assert str(parsed(program)) == str(program)
    for word in words(rng, sample):
        trace = starfree.run(program, as_word(word)).trace
        assert trace == sample.trace(word) == starfree.run(parsed(program), as_word(word)).trace
        theirs, ours = (starfree.run(p, as_word(word)).trace for p in (by_hand, expansion.program))
        for name, index in program.vectors.items():
            for value, column in expansion.columns[index].items():
                wanted = [each == (value or True) for each in trace[name]]
                assert ours[expansion.program.operations[column].name] == wanted
                assert theirs[f"{name}_{value}" if value else name] == wanted


@each_engine
@seeded(6)
def test_every_engine_agrees_with_the_one_hot_expansion(rng, engine):
    sample = random_categorical_program(rng, ("ab", ""), 3)
    same = starfree.equivalent(parsed(sample), parsed(sample.one_hot()), max_length=4, **engine)
    assert same.verdict == "proved"
    mutant = sample.mutated(rng)
    left, right = parsed(sample), parsed(mutant.rewritten(rng))
    found = starfree.equivalent(left, right, vectors=sample.vectors, max_length=4, **engine)

    def inside(program, word):
        trace, start = program.trace(word), "BOS" in sample.markers
        return [trace[name][start : start + len(word)] for name in sample.vectors]

    differing = (w for w in short_words(sample, 31)[1:] if inside(sample, w) != inside(mutant, w))
    least = next(differing, None)
    assert found.verdict == ("refuted" if least else "proved")
    assert not least or as_letters(found.counterexample) == least


@seeded(30)
def test_both_evaluators_attend_to_the_same_positions(rng):
    sample = random_program(rng)
    program = parsed(sample)
    parts = {key: value for key, value in vars(program).items() if key != "seam"}
    for word in map(as_word, words(rng, sample)):
        plain = extended_evaluator.evaluate(ExtendedProgram(**parts), word, Budget())
        assert plain.to_json() == starfree.run(program, word).to_json()


def test_a_run_shows_values_and_attended_positions():
    run = starfree.run(HEAD, "abab")
    assert run.to_json() == {
        "accepted": None,
        "output": "Out",
        "trace": {"Prev": ["none", "a", "b", "a"], "Out": ["none", "none", "b", "a"]},
        "attention": {"Prev": [None, 1, 2, 3], "Out": [None, None, 2, 3]},
    }
    assert str(run).startswith("Out: none none b a\n")
    assert "categorical" in str(refusal(starfree.load(HEAD).accepts, "a"))


def test_an_attention_without_a_default_shows_where_it_fell_back():
    run = starfree.run("brasp:Q_EOS(i)\nY(i) := leftmost [j<i, Q_b(j)] Q_a(j)", "aba")
    assert dict(run.attention) == {"Y": [4, 1, 2, 2]}


@each_engine
def test_categorical_outputs_are_compared_at_every_position(engine):
    assert starfree.equivalent(HEAD, AHEAD, max_length=4, **engine).vectors == (("Out", "Out"),)
    found = starfree.equivalent(HEAD, STRICT, **engine).to_json()["counterexample"]
    shown = {key: found[key] for key in ("symbols", "vector", "position", "values", "accepted_by")}
    assert list(shown.values()) == [["a", "a"], "Out", 2, ["a", "none"], None]


def test_the_command_says_both_values():
    done = command("equiv", HEAD, STRICT)
    assert done.returncode == 1
    assert f'at position 2, Out is "a" in {HEAD}, and "none" in <brasp>' in done.stdout
    assert json.loads(command("info", HEAD, "--json").stdout)["attention_depth"] == 2


def test_token_ranges_over_the_alphabet_of_the_check():
    repeats = 'brasp:Y(i) := rightmost [j<i, token(j) = token(i)] 1 : token(i) = "a"'
    assert starfree.equivalent(repeats, "brasp:Y(i) := 1")
    assert starfree.equivalent(repeats, "re:.*a|.*b.*b|.*c.*c", nonempty=True)
    assert starfree.convert(repeats, "fo").vocabulary.alphabet == ("a",)
    assert "no symbols" in str(refusal(starfree.empty, "brasp:Y(i) := token(i) = token(i)"))


@pytest.mark.parametrize(
    ("program", "expression"),
    [
        ("Y(i) := Q_a(i-2) & !Q_a(i + 1)", ".*a.."),
        ("Y(i) := Q_a(i-0)", ".*a"),
        ("Y(i) := leftmost [1, Q_a(j-1) & Q_b(j+1)] 1 : 0", ".*a.b.*"),
        ("Q_BOS(i)\nY(i) := Q_BOS(i-2)", ".."),
        ('Y(i) := !token(i) = "a" & token(i) ≠ "z"', ".*b"),
        ('Y(i) := (if Q_a(i-1) then token(i) else "a") = "b"', ".*ab"),
        ("Y(i) := if Q_a(i) then Q_a(i-1) else 0 | Q_b(i-1)", ".*(aa|bb)"),
        ("Y(i) = token(i) = “a”", ".*a"),
        # What was valid before these words had a meaning:
        ("token(i) := Q_a(i)\nY(i) := !token(i)", ".*b"),
        ("if(i) := Q_a(i)\nthen(i) := if (i)\nelse(i) = !then(i)", ".*b"),
    ],
)
def test_meanings(program, expression):
    assert starfree.equivalent(f"brasp:{program}", f"re:{expression}", alphabet="a,b")


def test_a_proposition_named_token_stays_one():
    assert starfree.parse("props token\nY(i) := token(i)", "brasp").accepts("{token}")


@pytest.mark.parametrize(
    ("line", "at", "message"),
    [
        ("rightmost [j<i, 1] token(j) : 0", "token", "the value is categorical, and the default"),
        ('rightmost [j<i, 1] 1 : "a"', '"a"', "the default is categorical, and the value"),
        ("rightmost [j<i, token(j)] 1 : 0", "token", "a score is Boolean"),
        ("Q_a(i) & token(i)", "token", "an operand of & is Boolean"),
        ('!(if 1 then "a" else "b")', "if", "this `if` is categorical"),
        ("if token(i) then 1 else 0", "token", "the test of an `if`"),
        ('if Q_a(i) then 1 else "a"', '"a"', "the `else` branch is categorical"),
        ("Q_a(i) = Q_b(i)", "= Q", "these are Boolean"),
        ("token(i) != 1", "!=", "one side of != is categorical"),
        ("token(i-1)", "token", "only a Boolean vector"),
        ("Q_a(i-100001)", "Q_a", "the limit for a distance"),
        ("token(i) = a", "a\n", "double quotes"),
        ('if Q_a(i) "a" else "b"', '"a"', "`if C then X else Y`"),
        ("token(j)", "token", "j can be read only"),
        ('""', '""', "at least one character"),
    ],
)
def test_mistakes_are_located(line, at, message):
    text = f"Y(i) := {line}\n"
    error = refusal(starfree.parse, f"alphabet a b\n{text}", "brasp")
    assert (error.line, error.column) == (2, text.rindex(at) + 1)
    assert message in str(error)


def test_a_value_that_nothing_takes_gets_a_note():
    result = starfree.empty('brasp:alphabet a\nY(i) := token(i) = "b"')
    assert result.notes == ('<brasp> compares with "b", a value that nothing takes',)


def test_the_first_of_several_outputs_accepts():
    text = "alphabet a b\nA(i) := Q_a(i)\nB(i) := Q_b(i)\noutput B, A"
    result = starfree.equivalent(f"brasp:{text}", "re:.*b")
    assert result
    assert "this is about the first, B" in result.notes[0]
    assert str(starfree.parse(text, "brasp")).endswith("output B, A\n")
    assert "already an output" in str(refusal(starfree.parse, f"{text}\noutput A", "brasp"))


@pytest.mark.parametrize("to", ["fo", "ltl", "re", "dfa", "dot", "hoa", "mona"])
def test_boolean_conversions_say_what_they_need(to):
    error = refusal(starfree.convert, HEAD, to)
    assert "Out, is categorical" in error.message
    line, header = error.hint.split("`")[1::2]
    assert starfree.convert(f"brasp:{HEAD.read_text()}{line}\n{header}", to)


def test_boolean_questions_say_what_they_need():
    errors = [
        refusal(starfree.empty, HEAD),
        refusal(starfree.subset, HEAD, AHEAD),
        refusal(starfree.equivalent, HEAD, "re:a*"),
        refusal(starfree.equivalent, HEAD, AHEAD, assume=HEAD),
        refusal(starfree.classify, HEAD),
        refusal(starfree.count, HEAD, length=2),
    ]
    assert all("Out, is categorical" in error.message for error in errors)
    mixed = refusal(starfree.equivalent, HEAD, "brasp:Out(i) := 1", vectors="Out")
    assert mixed.message.endswith("is categorical, and Out of <brasp> is Boolean")


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_a_definition_of_fo_is_a_vector(engine):
    formula = "fo:def back(x, y) := x = y + 1; def P(x) := exists y. back(x, y) & Q_a(y); false"
    other = "fo:def back(x) := !first(x); def R(x) := back(x); true"
    program = "brasp:Q_BOS(i)\nQ_a(i)\nQ_b(i)\nback(i) := Q_a(i-1)\nR(i) := !Q_BOS(i-1)"
    assert starfree.equivalent(program, formula, vectors="back=P", max_length=5, **engine)
    assert starfree.equivalent(other, program, vectors="R", max_length=5, **engine)
    found = starfree.equivalent(formula, other, vectors="P=R", alphabet="a,b", **engine)
    assert (str(found.counterexample), found.counterexample.position) == ("ba", 2)
    assert "one variable" in str(refusal(starfree.equivalent, program, formula, vectors="back"))
