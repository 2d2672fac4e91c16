"""Train a model, check it, add the words that it gets wrong, and train again until it is proved."""

import argparse

import torch
from sample_train_prove import Model, as_tensors, train

import starfree
import starfree.torch


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", nargs="?", default="re:(a(ab)*b)*", help="a file, or KIND:TEXT")
    parser.add_argument("--length", type=int, default=24, help="of the longest word")
    parser.add_argument("--words", type=int, default=8, help="in the first training set")
    parser.add_argument("--steps", type=int, default=200, help="in each round")
    parser.add_argument("--rounds", type=int, default=8, help="at most")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)

    language, length = options.language, options.length
    tokens = ["BOS", "EOS", *starfree.info(language).alphabet]
    model = Model(len(tokens), length + 1, layers=1)
    words = starfree.sample(
        language, (1, length), options.words, seed=options.seed, next_symbols=True
    )
    for number in range(1, options.rounds + 1):
        train(model, *as_tensors(words, tokens, length), options.steps)
        trained = starfree.torch.from_module(model, tokens)
        result = starfree.equivalent(trained, language, next_symbols=True, max_length=length)
        print(f"round {number}, on {len(words)} words:", end=" ")
        if result.counterexample is None:
            print(result)
            return result.verdict != "proved"
        found = starfree.errors(trained, language, next_symbols=True, max_length=length, timeout=20)
        wrong = sum(row.wrong_at_least for row in found.lengths)
        print(
            f"first wrong at length {result.counterexample.length}; {wrong} or more wrong prefixes"
        )
        words += found.wrong_words
    return 1


if __name__ == "__main__":
    raise SystemExit(main())
