"""Trials of greedy decoding on random models, against taking the argmax after every prefix.

    python tests/support/greedy_trials.py 1000

runs so many, or a range of seeds, against `transformers`. The tests run a few.
"""

import sys
import tempfile
from collections import Counter
from random import Random

import numpy as np
from enclosure_trials import Automaton
from helpers import short_texts

import starfree

TOKENS = ["a", "b", "c", "BOS", "EOS"]


class Language(Automaton):
    """An `a` is legal after every viable prefix, so raising its logit rights a model."""

    def __init__(self, rng):
        super().__init__(rng, "abc")
        dead = len(self.rows)
        for row in self.rows:
            row |= {symbol: dead for symbol in "bc" if rng.random() < 0.3}
        self.rows.append(dict.fromkeys("abc", dead))
        for row in self.rows[:-1]:
            if not self.is_viable_state(row["a"]):
                row["a"] = min(self.final)

    def is_viable_state(self, state):
        states = {state}
        for _ in self.rows:
            states |= {target for each in states for target in self.rows[each].values()}
        return bool(states & self.final)

    def legal(self, prefix):
        return [s for s in "abc" if self.is_viable(prefix + s)] + ["EOS"] * self.accepts(prefix)


def margins(logits, tokens, legal):
    """`logits` is by prefix and token."""
    is_legal = np.array([[token in each for token in tokens] for each in legal])
    right, wrong = (np.where(mask, logits, -np.inf).max(1) for mask in (is_legal, ~is_legal))
    return right - wrong


def bias_near_the_edge(rng, logits, tokens, legal):
    """For the logit of `a`: it leaves the model barely right, or wrong on a few prefixes."""
    is_a, low, high = np.array([token == "a" for token in tokens]), -1e3, 1e3
    for _ in range(50):
        middle = (low + high) / 2
        is_right = margins(logits + middle * is_a, tokens, legal).min() > 0
        low, high = (low, middle) if is_right else (middle, high)
    return is_a * (max(high, -5) + rng.choice([-1, 1]) * rng.choice([0.003, 0.03, 0.3]))


def require_verdict(result, logits, tokens, prefixes, legal):
    """The prefixes are in order. Returns the verdict."""
    chosen = [tokens[k] for k in logits.argmax(1)]
    wrong = next((k for k, token in enumerate(chosen) if token not in legal[k]), None)
    assert result.verdict == ("proved" if wrong is None else "refuted"), result
    if found := result.counterexample:
        at = prefixes.index("".join(found.symbols))
        assert at == wrong or (not found.shortest and chosen[at] not in legal[at])
        assert (found.produced, found.expected) == ([chosen[at]], legal[at])
        assert abs(found.margin + margins(logits, tokens, legal)[at]) < 1e-4
    return result.verdict


def transformers_trial(rng, longest=4):
    """A GPT-2 whose last norm has one constant coordinate, through which its head has a bias."""
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(rng.getrandbits(32))
    tokens, language = rng.sample(TOKENS, len(TOKENS)), Language(rng)
    config = GPT2Config(
        vocab_size=len(tokens),
        n_positions=8,
        n_embd=8,
        n_layer=rng.choice([1, 1, 2]),
        n_head=rng.choice([1, 2]),
        initializer_range=0.3,
        tie_word_embeddings=False,
        bos_token_id=tokens.index("BOS"),
        eos_token_id=tokens.index("EOS"),
    )
    model = GPT2LMHeadModel(config).eval().requires_grad_(False)
    model.transformer.ln_f.weight[0], model.transformer.ln_f.bias[0] = 0, 1
    assumed = rng.choice(["", "", "a", "c"])  # how a prefix must end
    prefixes = [p for p in short_texts("abc", longest) if language.is_viable(p)]
    if not (prefixes := [prefix for prefix in prefixes if prefix.endswith(assumed)]):
        return transformers_trial(rng, longest)
    legal = list(map(language.legal, prefixes))

    def logits():
        words = [["BOS", *prefix.ljust(longest, "a")] for prefix in prefixes]
        ids = torch.tensor([list(map(tokens.index, word)) for word in words])
        return model(ids).logits[range(len(ids)), list(map(len, prefixes))].double().numpy()

    model.lm_head.weight[:, 0] += torch.tensor(bias_near_the_edge(rng, logits(), tokens, legal))
    options = {"tokens": tokens, "greedy": True, "max_length": longest, "jobs": 1}
    verdicts = set()
    for shift in (0, rng.choice([3, -7])):
        model.lm_head.weight[:, 0] += shift
        engine = rng.choice(["evaluation", "enclosure"][: 3 - config.n_layer])
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            result = starfree.equivalent(
                folder, language.spec(), assume=f"re:.*{assumed}", engine=engine, **options
            )
        if result.verdict == "unknown" and "float32" in result.reason:
            return "open in float32"
        verdicts.add(require_verdict(result, logits(), tokens, prefixes, legal))
    (verdict,) = verdicts
    return verdict


if __name__ == "__main__":
    verdicts = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        verdicts[transformers_trial(Random(seed))] += 1
        if seed % 10 == 9:
            print(f"up to seed {seed}: {dict(verdicts)}", flush=True)
