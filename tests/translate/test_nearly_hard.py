"""The translation with error bounds, against the plain evaluator."""

from contextlib import suppress

import numpy as np
import pytest
from helpers import seeded, short_texts
from nearly_hard_models import float32_logits, random_model, with_probes

from starfree import Undecided
from starfree.models.quick import approximate_logits
from starfree.runtime.budget import Budget
from starfree.translate.nearly_hard_to_brasp import nearly_hard_to_brasp

LONGEST = 4


@pytest.fixture(autouse=True)
def _small(configure):
    configure({"nearly_hard.max_cases": 300, "nearly_hard.max_means": 150, "cases.sample_words": 8})


def translated(rng, softmax, float32):
    """A model, its outputs as thresholds very near its real logits, and both translations."""
    while True:
        model = random_model(rng, softmax)
        words = [model.word(text) for text in short_texts("ab", LONGEST)[1:]]
        rows = [rng.randrange(4) for _ in range(12)]
        seen = [rng.choice(approximate_logits(model, rng.choice(words), Budget())) for _ in rows]
        offsets = [rng.choice([-1, 1]) * 10 ** -rng.uniform(1, 13) for _ in rows]
        probes = with_probes(model, rows, np.array(seen)[range(len(rows)), rows] + offsets)
        longest = LONGEST if softmax else None
        with suppress(Undecided):
            both = [
                (m, nearly_hard_to_brasp(m, longest, float32, Budget())) for m in (model, probes)
            ]
            return both, words + [model.word(rng.choices("ab", k=9))] * (not softmax)


def allowed(approximation, word):
    """For each output and value, where the model may have it. None if the word is in doubt."""
    program = approximation.program
    trace = program.evaluate(word, Budget()).trace
    vectors = [trace.get(operation.name) for operation in program.operations]
    if any(vectors[k][0] for k in approximation.doubts.values()):
        return None
    return {key: vectors[k] for key, k in approximation.may.items()}


def float32_trace(model, word, rng):
    logits, layout, trace = float32_logits(model, word, rng), model.layout, {}
    for name, rows in layout.output_rows.items():
        if name in layout.categories:
            trace[name] = [layout.categories[name][k] for k in logits[:, rows].argmax(1)]
        else:
            column = logits[:, rows[0]]
            trace[name] = (column > 0 if layout.accept == ">0" else column >= 0).tolist()
    return trace


@pytest.mark.parametrize("float32", [False, True], ids=["real", "float32"])
@pytest.mark.parametrize("softmax", [False, True], ids=["hard", "softmax"])
@seeded(4)
def test_the_value_of_an_output_is_among_those_that_the_bounds_allow(rng, softmax, float32):
    sure = 0
    while sure < 100:  # a translation that leaves everything open shows nothing
        both, words = translated(rng, softmax, float32)
        for model, approximation in both:
            for word in words:
                if (may := allowed(approximation, word)) is None:
                    continue
                traces = [float32_trace(model, word, rng)] if float32 else []
                with suppress(Undecided):
                    traces.append(model.evaluate(word, Budget()).trace)
                for trace in traces:
                    for name, values in trace.items():
                        assert all(may[name, v][k] for k, v in enumerate(values)), (word, name)
                sure += sum(not holds for vector in may.values() for holds in vector)
