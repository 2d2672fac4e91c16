"""A trial of the enclosure's leaves, which random models seldom reach, against enumeration.

    python tests/support/leaf_trials.py 500

The first layer is nearly a mean, so a prefix sum fits it. The read-out is shifted until the word
with the least margin, which is a long one, is barely right or barely wrong.
"""

import sys
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
from enclosure_trials import Automaton, of_family
from softmax_models import forward, random_model, with_read_out, words_of

import starfree
from starfree.core.configuration import configured, current
from starfree.models.format.layout import Positions
from starfree.models.format.tensors import assemble


def averaging_model(rng, symbols, length, family):
    layers = rng.choice([2, 2, 2, 3])
    while len((model := random_model(rng, symbols, "none", layers)).graph.mixings) < 2:
        pass
    model = of_family(rng, model, family)
    normal, tensors = np.random.default_rng(rng.getrandbits(64)).normal, dict(model.tensors)
    first, *later = model.layout.layers
    for name in [name for name in tensors if name.startswith("layers.0.") and ".query." in name]:
        tensors[name] = tensors[name] * rng.choice([0, 0.01, 0.1])
    heads = (head._replace(slope=rng.choice([0, 0, 0.02])) for head in first.heads)
    if family != "bidirectional" and rng.random() < 0.9:
        heads = (head._replace(mask="j<=i") for head in heads)
    width = tensors["embedding.weight"].shape[1]
    tensors["positions.0.weight"] = normal(0, rng.choice([0.03, 0.3]), (length + 2, width))
    layout = replace(
        model.layout,
        layers=(first._replace(heads=tuple(heads)), *later),
        positions=(Positions("absolute", 0),),
    )
    return assemble(model.name, layout, tensors)


def _question(rng, length, family):
    """Its check, its sides, its options, and its one wrong word or None."""
    greedy = family != "bidirectional" and rng.random() < 0.25
    model = averaging_model(rng, "abc" if greedy else "ab", length, family)
    language, options = Automaton(rng, "ab"), {}
    groups = [words_of("ab", n) for n in range(1, length + 1)]
    if greedy and model.layout.eos:
        return None
    if not greedy:
        groups = [list(filter(language.accepts, group)) for group in groups]
        if rng.random() < 0.3:
            options["assume"] = (assumption := Automaton(rng, "ab")).spec()
            groups = [list(filter(assumption.accepts, group)) for group in groups]
    if len(words := [word for group in groups for word in group]) < 8:
        return None
    points = np.vstack(
        [forward(model, g, np.float64)["features"][:, model.read_at] for g in groups if g]
    )
    random = np.random.default_rng(rng.getrandbits(64))
    for rows in random.normal(size=(20, 3 if greedy else 1, points.shape[1])):
        margins = (points @ rows.T).max(1)
        least, second = np.argsort(margins)[:2]
        room = (margins[second] - margins[least]) * rng.choice([0.5, 0.01])
        if len(words[least]) >= length - 3 and room > 1e-8 * (1 + np.abs(points).max()):
            break
    else:
        return None
    wrong = words[least] if rng.random() < 0.8 else None
    floor = margins[least] + (room if wrong else -room)
    if not greedy:
        sides = language.spec(), with_read_out(model, ["Y"], rows, [-floor])
        return starfree.subset, sides, options, wrong
    # The token c is never legal, and its logit is the floor.
    model = with_read_out(model, ["a", "b", "EOS", "c"], [*rows, 0 * rows[0]], [0, 0, 0, floor])
    sides = model, starfree.parse("[ab]*", "re")
    return starfree.equivalent, sides, {"greedy": True}, wrong


def leaf_trial(rng, length, family="format 2", timeout=20):
    """No word is proposed, so only the bounds keep the wrong one's length open."""
    while (question := _question(rng, length, family)) is None:
        pass
    check, sides, options, wrong = question
    settings = {
        "enclosure.proposals": 0,
        "enclosure.missed_by_sum": rng.choice([current().enclosure.missed_by_sum, 1e9]),
        "enclosure.sums": rng.choice([16, 1024, 1024]),
        "enclosure.batch": rng.choice([8, 64, 64]),
        "enclosure.patience": 10**8,
    }
    with configured(current().changed(settings)):
        result = check(
            *sides, engine="enclosure", nonempty=True, max_length=length, timeout=timeout, **options
        )
    if result.verdict == "refuted":
        assert "".join(result.counterexample.symbols) == wrong
    elif wrong:
        assert result.verdict == "unknown"
        assert (result.checked_up_to or 0) < len(wrong)
    return result.verdict


if __name__ == "__main__":
    outcomes = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        family = ("format 2", "causal", "causal", "bidirectional")[seed % 4]
        try:
            outcomes[leaf_trial(Random(seed), 8 + seed % 5, family)] += 1
        except Exception as error:
            outcomes["FAILED"] += 1
            print(f"seed {seed}: {error!r}", flush=True)
    print(dict(outcomes))
    sys.exit("FAILED" in outcomes)
