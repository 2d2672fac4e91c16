"""The formula DAG, miniscoping and reversal, by the definitions and with no automaton."""

from functools import cache

import pytest
from helpers import parsed, seeded

import starfree
from starfree.core.errors import Undecided
from starfree.core.words import Signature
from starfree.fuzz.inputs.formulas import random_formula
from starfree.fuzz.inputs.sample import short_words
from starfree.logic.dag import FormulaDag, members
from starfree.logic.reversal import mirrored
from starfree.runtime.budget import Budget
from starfree.translate.fo_to_dag import fo_to_dag

AB = Signature(("a", "b"), ())


def lowered(formula):
    dag = FormulaDag(Budget())
    return dag, fo_to_dag(formula, AB, dag)


def truth(dag, sentence, word):
    @cache
    def holds(ref, places):
        op, label, operands, _ = dag[ref]
        at = tuple(places[variable] for variable in members(ref[1]))
        match op:
            case "and":
                value = holds(operands[0], at) and holds(operands[1], at)
            case "xor":
                value = holds(operands[0], at) != holds(operands[1], at)
            case "exists":
                value = any(holds(operands[0], (*at, p)) for p in range(len(word)))
            case "nearest":
                way = range(at[0], -1, -1) if label[0] else range(at[0], len(word))
                stops = [p for p in way[label[1] :] if any(holds(k, (p,)) for k in operands)]
                value = bool(stops) and holds(operands[0], (stops[0],))
            case "order" | "offset":
                value = at[1] - at[0] >= label if op == "order" else at[1] - at[0] == label
            case "first" | "last":
                value = at[0] == (0 if op == "first" else len(word) - 1)
            case "mod":
                value = (at[0] + 1) % label[0] == label[1]
            case _:
                value = op == "symbol" and word[at[0]][0] == label
        return value != bool(ref[0] & 1)

    return holds(sentence, ())


@seeded(40)
def test_lowering_and_reversal_keep_the_meaning(rng):
    sample = random_formula(rng, ("ab", ""))
    dag, root = lowered(parsed(sample))
    words = short_words(sample, 31)[1:]
    wanted = list(map(sample.accepts, words))
    assert [truth(dag, root, word) for word in words] == wanted
    if any(dag.nodes[k].op == "mod" for k in dag.below([root])):
        with pytest.raises(Undecided):
            mirrored(dag, [root])
    else:
        mirror, (image,) = mirrored(dag, [root])
        assert [truth(mirror, image, word[::-1]) for word in words] == wanted


def test_formulas_that_differ_in_their_variables_are_one_node():
    dag = FormulaDag(Budget())
    texts = ("exists x. Q_a(x)", "exists y. Q_a(y)")
    assert len({fo_to_dag(starfree.parse(text, "fo"), AB, dag) for text in texts}) == 1


@pytest.mark.parametrize(
    "body",
    [
        "exists y. y < x & (Q_a(x) <-> Q_a(y))",
        "exists y. y < x & Q_a(y) & !(exists z. y < z & z < x & Q_b(z))",
    ],
)
def test_an_attention_is_left_with_one_variable(body):
    dag, root = lowered(starfree.parse(f"forall x. {body}", "fo"))
    assert max(dag.nodes[k].arity for k in dag.below([root])) == 1
