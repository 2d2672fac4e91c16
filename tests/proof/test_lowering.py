"""The auditor's lowering against the evaluators, on the corners of each notation."""

import json
import math

from circuit_definitions import value_at_end
from helpers import seeded, short_texts

import starfree
from starfree.core.options import Options
from starfree.core.words import Signature
from starfree.proof.advice import Adviser
from starfree.proof.auditor.automata import Automata
from starfree.proof.auditor.question import Question
from starfree.proof.by_automata import DfaBuilder
from starfree.runtime.budget import Budget

MASKS = ["1", "j<i", "j<=i", "i<j", "i<=j"]
CONNECTIVES = ["&", "|", "^", "->", "<->"]


def program(rng):
    markers = rng.sample(["BOS", "EOS"], rng.randrange(3))
    lines = ["alphabet a b c", *(f"Q_{marker}(i)" for marker in markers)]
    boolean, categorical = ["Q_a", "Q_b", *(f"Q_{marker}" for marker in markers)], ["token"]

    def truth(at, depth):
        x, roll = rng.choice(at), rng.random()
        if depth and roll < 0.5:
            return f"({truth(at, depth - 1)} {rng.choice(CONNECTIVES)} {truth(at, depth - 1)})"
        if depth and roll < 0.75:
            return f"({value(at, depth - 1)} {rng.choice(['=', '!='])} {value(at, depth - 1)})"
        if roll > 0.9:
            return f"({x} % {(modulus := rng.randint(1, 3))} = {rng.randrange(modulus)})"
        return (
            f"{rng.choice(['', '!'])}{rng.choice(boolean)}({x}{rng.choice(['', '', '-1', '+2'])})"
        )

    def value(at, depth):
        if depth and rng.random() < 0.5:
            return f"(if {truth(at, depth - 1)} then {value(at, 0)} else {value(at, depth - 1)})"
        named = f"{rng.choice(categorical)}({rng.choice(at)})"
        return rng.choice([named, named, named, '"a"', '"BOS"', '"x"'])

    for k in range(count := rng.randint(1, 4)):
        term = truth if k == count - 1 or rng.random() < 0.5 else value
        head = f"{rng.choice(['leftmost', 'rightmost'])} [{rng.choice(MASKS)}, {truth('ij', 2)}]"
        default = "" if "EOS" in markers and rng.random() < 0.4 else f" : {term('i', 1)}"
        attention = f"{head} {term('ij', 1)}{default}"
        lines.append(f"V{k}(i) := {attention if rng.random() < 0.8 else term('i', 2)}")
        (boolean if term is truth else categorical).append(f"V{k}")
    return "brasp", "\n".join([*lines, rng.choice(["at first", "at last"])])


def sentence(rng):
    def formula(bound, depth, calls):
        roll = rng.random()
        if not bound or (depth and roll < 0.35):
            name = rng.choice("xyz")  # which may hide another
            body = formula([*bound, name], max(depth - 1, 0), calls)
            return f"({rng.choice(['exists', 'forall'])} {name}. {body})"
        if depth and roll < 0.8:
            parts = (formula(bound, depth - 1, calls) for _ in range(2))
            return "(" + f" {rng.choice(CONNECTIVES)} ".join(parts) + ")"
        x, y, k = rng.choice(bound), rng.choice(bound), rng.randrange(3)
        order = f"{x} {rng.choice(['<', '<=', '=', '!=', '>=', '>'])} {y}"
        atoms = [f"Q_a({x})", f"!Q_b({x})", f"first({x})", f"last({x})", f"{x} % 3 = {k}", order]
        return rng.choice([*atoms, f"{x} = {y} + {k}", *[f"D({x}, {y})"] * 3 * calls])

    return "fo", f"alphabet a b c\ndef D(y, x) := {formula(['x', 'y'], 2, 0)};\n{formula([], 4, 1)}"


def expression(rng):
    def term(depth):
        if not depth:
            return rng.choice(["a", "b", ".", "[^a]", "[a-b]", "()", "[]", "![]"])
        a, b, least = term(depth - 1), term(rng.randrange(depth)), rng.randrange(4)
        repeat = rng.choice(
            ["*", "+", "?", f"{{{least},}}", f"{{{least},{least + rng.randrange(4)}}}"]
        )
        return f"({rng.choice([a + b, a + b, f'{a}|{b}', f'{a}&!{b}', f'({a}){repeat}'])})"

    return "re", f"alphabet a b c\n{term(3)}"


def automaton(rng):
    def row():
        symbols = rng.sample(["a", "b", "c", ""], rng.randrange(5))
        return {symbol: rng.sample(range(4), rng.randrange(3)) for symbol in symbols}

    fields = {"states": [0, 1, 2, 3], "input_symbols": ["a", "b", "c"]}
    ends = {"initial_state": rng.randrange(4), "final_states": rng.sample(range(4), 1)}
    return "dfa", json.dumps(fields | ends | {"transitions": {k: row() for k in "0123"}})


@seeded(80)
def test_the_lowering_follows_the_evaluators(rng, configure):
    configure({"circuit.few_cases": rng.choice([-6, 64])})  # with -6, every shortcut is taken
    kind, text = rng.choice([program, program, program, sentence, sentence, expression, automaton])(
        rng
    )
    spec, signature = starfree.parse(text, kind), Signature(("a", "b", "c"), ())
    question = Question(
        "empty", [spec], signature, Options(), None, Budget(30), False, Adviser(signature, math.inf)
    )
    stored = DfaBuilder(question).of_formulas()
    automata = Automata(question.circuit, stored.get("tracks", ()))
    automata.check(list(question.formulas.numbers), stored.get("automata", ()))
    accepted, _ = question.in_circuit(automata)
    assert question.fails_on_empty_word() == (spec.judges_empty_word and spec.accepts(""))
    for word in [
        *short_texts("abc", 3)[1:],
        *("".join(rng.choices("abc", k=k)) for k in (4, 5, 7)),
    ]:
        letters = [dict(signature.code(symbol)) for symbol in word]
        assert value_at_end(question.circuit, accepted, letters) == spec.accepts(word), (text, word)
