"""Two trials of the enclosure engine on a random model, against running it on every word.

    python tests/support/enclosure_trials.py 2000

runs each on so many models. The tests run a few, and check that they catch planted bugs.
"""

import json
import sys
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
from softmax_models import (
    HAZARDS,
    LONGEST,
    PRECISE,
    forward,
    random_model,
    with_newer_operations,
    with_read_out,
    words_of,
)

import starfree
from starfree.automata.explicit import Letter
from starfree.core.configuration import configured, current
from starfree.engines.enclosure.joint import Reach, least_over_words
from starfree.engines.enclosure.layers import enclose
from starfree.engines.enclosure.layers import stages as stages_of
from starfree.engines.enclosure.leaves import Leaves
from starfree.engines.enclosure.partitions import by_letters
from starfree.engines.enclosure.pieces import Pieces
from starfree.engines.enclosure.trellis import BOS, EOS, unroll
from starfree.models.domains.forms import as_form
from starfree.models.domains.forms.form import add
from starfree.models.format.layout import HeadLayout
from starfree.models.format.tensors import assemble
from starfree.models.rounding import FLOAT32, FLOAT64
from starfree.questions.claim import Outcome
from starfree.questions.expectation import OUTSIDE, Expectation
from starfree.runtime.budget import Budget

FAMILIES = ["format 2", "causal", "bidirectional", "orderless"]


class Automaton:
    def __init__(self, rng, symbols):
        count = rng.randint(1, 4)
        self.symbols = symbols
        self.rows = [{s: rng.randrange(count) for s in symbols} for _ in range(count)]
        self.final = {state for state in range(count) if rng.random() < 0.6} or {0}

    def after(self, word):
        state = 0
        for symbol in word:
            state = self.rows[state][symbol]
        return state

    def accepts(self, word):
        return self.after(word) in self.final

    def is_viable(self, word):
        states = {self.after(word)}
        for _ in self.rows:
            states |= {target for state in states for target in self.rows[state].values()}
        return bool(states & self.final)

    def spec(self):
        fields = {
            "states": [str(state) for state in range(len(self.rows))],
            "input_symbols": list(self.symbols),
            "transitions": {
                str(state): {symbol: str(target) for symbol, target in row.items()}
                for state, row in enumerate(self.rows)
            },
            "initial_state": "0",
            "final_states": [str(state) for state in self.final],
        }
        return starfree.parse(json.dumps(fields), "dfa")


class Lead:
    """A counting language, which has many states at one position."""

    def __init__(self, rng, symbols):
        self.symbols, self.least = symbols, rng.randint(-2, 2)

    def accepts(self, word):
        return 2 * word.count("a") - len(word) >= self.least

    def spec(self):
        text = f"ALPHABET: {' '.join(self.symbols)}\nOut = #a - #!a >= {self.least}"
        return starfree.parse(text, "crasp")


def of_family(rng, model, family):
    """One of the `FAMILIES`. An orderless model has no positions, and every head sees all."""
    if family == "format 2":
        return model
    model = with_newer_operations(rng, model, causal=family == "causal")
    if family == "causal":
        return model
    layout, tensors = replace(model.layout, at=rng.choice(["first", "last"])), dict(model.tensors)
    if family == "orderless":
        plain = HeadLayout("1", None, rng.choice([1, 0.3]))
        layers = tuple(each._replace(heads=(plain,) * len(each.heads)) for each in layout.layers)
        layout = replace(layout, layers=layers, positions=())
        tensors.pop("positions.0.weight", None)
    return assemble(model.name, layout, tensors)


def containment_trial(rng, hazard=None, family="format 2", by_sum=False):
    """Every activation on every word lies in the enclosure of its cell.

    With `by_sum`, there are two layers, and the leaves follow a prefix sum however badly it fits.
    """
    symbols, length = rng.choice([("ab", 5), ("ab", 5), ("abc", 3)])
    model = random_model(rng, symbols, hazard or rng.choice(HAZARDS), 2 * by_sum)
    model = of_family(rng, model, family)
    precision, dtype = rng.choice([(FLOAT64, PRECISE), (FLOAT64, PRECISE), (FLOAT32, np.float32)])
    successor = np.array([list(row.values()) for row in Automaton(rng, symbols).rows])
    if len(successor) > 1 and rng.random() < 0.5:
        successor[rng.randrange(len(successor)), 0] = OUTSIDE
    letters, wanted = tuple(Letter(s, ()) for s in symbols), np.ones((len(successor), 1), np.int8)
    expectation, budget = Expectation(model, letters, successor, (Outcome("Y"),), wanted), Budget()
    partition = by_letters(rng.choice([0, 0, 1, 2, length]), watched=[1] * (len(symbols) - 2))
    words = words_of(symbols, length)
    stages = forward(model, words, dtype)
    with np.errstate(all="ignore"):
        trellis = unroll(expectation, model.layout, length, partition, budget)
        if not model.layout.causal:
            if not (wholes := list(trellis.whole_words(length, read_first=True))):
                return
            (trellis,) = wholes
        layers = list(enclose(expectation, trellis, precision, rng.choice([1, 1, 16]), budget))
        leaves = None
        if len(model.graph.mixings) > 1:
            leaves = _split_at_random(rng, layers[-2], model, by_sum)
            layers.append(leaves.layer)
        positions = {*zip(*_visits(trellis, words, symbols, model.layout)[:2], strict=True)}
        for layer in layers:
            cells = np.arange(len(layer.trellis))
            usable = layer.trellis.paths_of(cells)
            if leaves and layer is leaves.layer:
                fewer = layer.trellis.paths_of(cells, np.array([*map(leaves.allowed, cells)]))
                usable = np.where(fewer.any(axis=1, keepdims=True), fewer, usable)
            x, fetched = layer.attend(cells, usable, budget)
            forms = {}
            for head, own, each in zip(layer.mixing.heads, layer.heads, fetched, strict=True):
                if head.name == "mean":
                    continue
                forms[head.name.rpartition(".")[0]] = layer.stream.rows(layer.slots.of)
                parts = {"query": own.queries, "key": own.keys, "value": own.values}
                parts = {part: form.rows(layer.slots.of) for part, form in parts.items()}
                parts["fetched"] = each.form
                forms |= {f"{head.name}.{part}": form for part, form in parts.items()}
            if layer.end is model.graph.logits.inputs[0]:
                reach = Reach(fetched) if fetched and rng.random() < 0.5 else None
                features = layer.finish(Pieces.whole(x).of(x, reach))
                forms["output"] = layer.domain.project(model.graph.logits, features)
                forms["features"] = as_form(features)
            visits = _visits(layer.trellis, words, symbols, model.layout)
            assert {*zip(*visits[:2], strict=True)} == positions, "a cell has lost all its leaves"
            fits = np.ones(visits.shape[1], bool)
            if fetched and layer.trellis.lattice:
                fits = _keeps_to_joint_bounds(rng, layer, fetched, stages, visits)
            _require_inside(forms, stages, visits, fits)
            if fetched and not len(layer.stream.generators):
                assert _keeps_to_joint_bounds(rng, layer, fetched, stages, visits).all()


def _split_at_random(rng, before, model, by_sum):
    """Leaves for the cells of the last layer."""
    settings = {"enclosure.splits": 1, "enclosure.missed_by_sum": 1e9}
    if by_sum:
        settings["enclosure.sums"] = rng.choice([2, 16, 1024])
        settings["enclosure.splits_by_sum"] = rng.choice([(0.5, 0.5), (2, 1)])
    with configured(current().changed(settings)):
        budget = Budget()
    leaves = Leaves(before, stages_of(model.graph)[-1], by_sum, budget)
    leaves.extend(len(before.trellis))
    for _ in range(rng.randint(0, 3)):
        chosen = np.array([rng.random() < 0.6 for _ in leaves.is_open])
        leaves.split(chosen, np.zeros_like(chosen))
    return leaves


def _keeps_to_joint_bounds(rng, layer, fetched, stages, visits):
    """By visit: whether random sums of what the heads fetch keep to the bounds along one path."""
    if "mean" in (names := [head.name for head in layer.mixing.heads]):
        return np.ones(visits.shape[1], bool)
    random, (word, index, cell) = np.random.default_rng(rng.getrandbits(64)), visits
    maps = [random.normal(0, 1, (6, each.axes.shape[1])) for each in fetched]
    sums = add([each.form.mapped(weight) for each, weight in zip(fetched, maps, strict=True)])
    true = sum(
        stages[f"{name}.fetched"][word, index].astype(PRECISE) @ weight.T
        for name, weight in zip(names, maps, strict=True)
    )
    whole = Pieces.whole(sums)
    narrowed = whole.of(sums, Reach(fetched)).narrowed()
    is_far = abs(true - narrowed.centre[cell]) > narrowed.spread[cell]
    return ~(is_far | (true < least_over_words(sums, whole, fetched)[0][cell])).any(axis=1)


def _visits(trellis, words, symbols, layout):
    """Rows of a word's number, an index into it, and a cell that stands for that position."""
    leaving, visits = {}, []
    for cell, key in enumerate(zip(trellis.source.tolist(), trellis.letter.tolist(), strict=True)):
        leaving.setdefault(key, []).append(cell)
    for number, word in enumerate(words):
        node, letters = 0, [BOS] * layout.bos + [*map(symbols.index, word)] + [EOS] * layout.eos
        own, point = [], 0
        for index, letter in enumerate(letters):
            if not (cells := leaving.get((node, letter))):
                own *= trellis.whole is None  # the cells stand for none of this word's positions
                break
            if (
                trellis.lattice
            ):  # then only the leaves count that have an edge from the word's point
                bundles = trellis.lattice.bundles
                cells = [cell for cell in cells if 0 <= point - bundles[cell, 0] < bundles[cell, 2]]
                assert cells, f"no leaf goes on with {word} at {index}"
                point += bundles[cells[0], 1] - bundles[cells[0], 0]
            own += [(number, index, cell) for cell in cells]
            node = int(trellis.target[cells[0]])
        visits += own
    return np.array(visits, int).reshape(-1, 3).T


def _require_inside(forms, stages, visits, inside):
    """Each position has a cell whose forms hold all its vectors, along each generator and axis.

    It must be among the visits that are `inside` so far.
    """
    word, index, cell = visits
    for name, form in forms.items():
        width, segments = form.centre.shape[1], form.generators.swapaxes(0, 1).astype(PRECISE)
        axes = np.broadcast_to(np.eye(width), (len(segments), width, width))
        directions = np.concatenate([axes, segments[:, :8]], axis=1).swapaxes(1, 2)
        reach = np.abs(segments @ directions).sum(1) + (form.slack[:, None] @ abs(directions))[:, 0]
        offset = stages[name][word, index].astype(PRECISE) - form.centre[cell]
        inside &= ~(np.abs(offset[:, None] @ directions[cell])[:, 0] > reach[cell]).any(axis=1)
        missed = set(zip(word, index, strict=True)) - {
            *zip(word[inside], index[inside], strict=True)
        }
        assert not missed, f"{name} leaves its enclosure at (word, index) {min(missed)}"


def verdict_trial(rng, hazard=None, timeout=20, family="format 2", kind=Automaton):
    """The verdict on a model whose least margin is next to 0 is the one that enumeration gives."""
    while (question := _random_question(rng, hazard or rng.choice(HAZARDS), family, kind)) is None:
        pass
    check, sides, options, model, demands = question
    if rng.random() < 0.2:
        options["arithmetic"] = "float32"
    settings = {
        "enclosure.first_window": rng.choice([1, 8]),
        "enclosure.batch": rng.choice([3, 64]),
    }
    settings["enclosure.proposals"] = rng.choice([0, 0, 4])  # without them only bounds find a word
    settings["enclosure.many_axes"] = rng.choice([0, 32])
    settings |= {"enclosure.splits": rng.choice([1, 2]), "enclosure.patience": 10**5}
    settings["enclosure.missed_by_sum"] = (0.6, 1e9)[options["max_length"] % 2]
    if family == "orderless":  # so that the counts get more than what the trellis finds hardest
        settings |= {"enclosure.first_branchings": 0, "enclosure.open_pieces": 0}
    if kind is Lead:
        settings |= {"enclosure.many_cells": 0, "enclosure.proposals": 0}
    with configured(current().changed(settings)):
        result = check(*sides, engine="enclosure", nonempty=True, timeout=timeout, **options)
    wrong = _wrong_words(model, demands, PRECISE)
    if result.verdict == "refuted":
        word = "".join(result.counterexample.symbols)
        if "arithmetic" in options and word not in wrong:  # the judge ran it in float32
            assert all(len(each) > (result.checked_up_to or 0) for each in wrong)
            return "refuted in float32"
        assert word in wrong
        assert word == wrong[0] or not result.counterexample.shortest
        return "refuted" if result.counterexample.shortest else "refuted, maybe not least"
    if "arithmetic" in options:
        wrong += _wrong_words(model, demands, np.float32)
    covered = options["max_length"] if result.verdict == "proved" else result.checked_up_to or 0
    assert all(len(word) > covered for word in wrong)
    return f"{result.verdict}{' in float32' * ('arithmetic' in options)}"


def _random_question(rng, hazard, family, kind):
    symbols, length = rng.choice([("ab", LONGEST), ("ab", 6), ("abc", 4), ("a", LONGEST)])
    model, language = random_model(rng, symbols, hazard), kind(rng, symbols)
    model = of_family(rng, model, family)
    if len(model.graph.mixings) > 1:
        length = min(length, 5)
    words, options = [w for n in range(1, length + 1) for w in words_of(symbols, n)], {}
    if rng.random() < 0.3:
        assumption = Automaton(rng, symbols)
        words, options["assume"] = list(filter(assumption.accepts, words)), assumption.spec()
    query = rng.choice(["subset", "superset", "subset", "superset", "equiv", "next"])
    query = "superset" if query == "next" and kind is Lead else query
    if query == "next":
        options["next_symbols"], words = True, list(filter(language.is_viable, words))
        demands = {s: {w: language.is_viable(w + s) for w in words} for s in symbols}
        demands["EOS"] = {w: language.accepts(w) for w in words}
    else:
        free = {"subset": True, "superset": False}.get(query)
        demands = {"Y": {w: language.accepts(w) for w in words if language.accepts(w) != free}}
    if not all(demands.values()):
        return None
    model, options["max_length"] = _fitted(rng, model, demands)
    for name, own in demands.items():
        demands[name] = {w: holds for w, holds in own.items() if len(w) <= options["max_length"]}
    sides = [model, language.spec()]
    if query == "superset" or (query == "equiv" and rng.random() < 0.5):
        sides.reverse()
    check = starfree.subset if query.startswith("su") else starfree.equivalent
    return check, sides, options, model, demands


def _read(model, words, stage, dtype):
    """The stage where each word is read. The words are in order of length."""
    groups = [[w for w in words if len(w) == n] for n in sorted(set(map(len, words)))]
    return np.concatenate(
        [forward(model, group, dtype)[stage][:, model.read_at] for group in groups]
    )


def _fitted(rng, model, demands):
    """The model with a read-out that barely meets or fails the demands, and up to which length."""
    words = list(next(iter(demands.values())))
    features, lengths = _read(model, words, "features", PRECISE), np.array([*map(len, words)])
    # Far more than the error of these features, so that they are a sound judge.
    noise = np.abs(features - _read(model, words, "features", np.float64)).max()
    noise += 1e-15 * np.abs(features).max()
    spoiled = rng.choice([*demands, *[None] * len(demands)])
    for length in sorted(set(lengths.tolist()), reverse=True):
        points, rows, biases, separated = features[lengths <= length], [], [], True
        for name, own in demands.items():
            holds = np.array(list(own.values()))[lengths <= length]
            row = np.array([rng.gauss(0, 1) for _ in points[0]])
            if len(set(holds)) > 1:
                centred = (points - points.mean(0)).astype(float)
                row = (
                    np.linalg.lstsq(centred, holds - 0.5, rcond=1e-4)[0].clip(-1e6, 1e6) + row / 1e9
                )
            scores = points @ row
            lowest, highest = scores[holds].min(initial=np.inf), scores[~holds].max(initial=-np.inf)
            margin = np.ptp(scores) * 10.0 ** -rng.choice([1, 2, 3, 4, 6, 9, 12])
            margin = max(margin, noise * np.abs(row).sum(), 1e-100)
            separated &= lowest > highest + 2 * margin
            margin *= -1 if name == spoiled else 1
            rows.append(row)
            biases.append(
                rng.choice([b for b in (margin - lowest, -margin - highest) if np.isfinite(b)])
            )
        if separated:
            break
    return with_read_out(model, demands, rows, biases), length


def _wrong_words(model, demands, dtype):
    words = list(next(iter(demands.values())))
    logits = _read(model, words, "output", dtype)
    holds = logits > 0 if model.layout.accept == ">0" else logits >= 0
    wanted = np.array([list(own.values()) for own in demands.values()]).T
    return [word for word, wrong in zip(words, (holds != wanted).any(axis=1), strict=True) if wrong]


if __name__ == "__main__":
    outcomes = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            containment_trial(Random(seed), family=FAMILIES[seed % 4])
            outcomes[verdict_trial(Random(seed), family=FAMILIES[seed % 4])] += 1
        except Exception as error:
            outcomes["FAILED"] += 1
            print(f"seed {seed}: {error!r}", flush=True)
    print(dict(outcomes))
    sys.exit("FAILED" in outcomes)
