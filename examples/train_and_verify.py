"""Train a hard-attention transformer on short words, then ask starfree about every length."""

import argparse
from itertools import product

import torch

import starfree
from starfree.torch import Transformer

# No a has a b anywhere before it.
TARGET = """
alphabet a b c
Late(i) := rightmost [j<i, Q_b(j)] Q_a(i) : 0
Y(i)    := rightmost [j<=i, Late(j)] 0 : 1
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--length", type=int, default=4, help="of the longest training word")
    parser.add_argument("--steps", type=int, default=300, help="the most steps to train for")
    parser.add_argument("--save", metavar="FILE", help="write the model as .safetensors")
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)

    target = starfree.parse(TARGET, "brasp")
    words = [w for n in range(1, options.length + 1) for w in product(target.alphabet, repeat=n)]
    labels = torch.tensor([target.accepts(word) for word in words])

    layers = [[("j<i", "rightmost")], [("j<=i", "rightmost")]]
    model = Transformer(target.alphabet, width=8, hidden=16, layers=layers)
    batch = model.encode(words)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    steps = 0
    while steps < options.steps and not torch.equal(model.accepts(batch), labels):
        logits = model(batch, temperature=1.0, straight_through=True)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels.float())
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        steps += 1

    right = int((model.accepts(batch) == labels).sum())
    print(f"after {steps} steps, {right} of {len(words)} training words are right")
    if options.save:
        model.save(options.save)
    print(starfree.equivalent(model.to_spec(), target))


if __name__ == "__main__":
    main()
