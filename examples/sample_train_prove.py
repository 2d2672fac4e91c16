"""One specification gives the training set, and then judges the model that was trained on it."""

import argparse

import torch
from torch import Tensor, nn

import starfree
import starfree.torch

WIDTH, BATCH, WORDS = 16, 64, 4000


class Model(nn.Module):
    """An ordinary causal transformer, with one output for each token."""

    def __init__(self, tokens: int, positions: int, layers: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, WIDTH)
        self.positions = nn.Embedding(positions, WIDTH)
        layer = nn.TransformerEncoderLayer(
            WIDTH, 2, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, tokens)

    def forward(self, ids: Tensor) -> Tensor:
        length = ids.shape[1]
        x = self.embedding(ids) + self.positions(torch.arange(length))
        mask = nn.Transformer.generate_square_subsequent_mask(length, dtype=x.dtype)
        logits: Tensor = self.head(self.encoder(x, mask))
        return logits


def dataset(language: str, tokens: list[str], length: int, seed: int) -> tuple[Tensor, Tensor]:
    words = starfree.sample(language, (1, length), WORDS, seed=seed, next_symbols=True)
    return as_tensors(words, tokens, length)


def as_tensors(
    words: list[starfree.Sample], tokens: list[str], length: int
) -> tuple[Tensor, Tensor]:
    """Token ids, and at each position the tokens that may follow. None may follow padding."""
    ids = torch.zeros(len(words), length + 1, dtype=torch.long)
    legal = torch.zeros(len(words), length + 1, len(tokens), dtype=torch.bool)
    for k, word in enumerate(words):
        rows = [[token in after for token in tokens] for after in word.next_symbols or ()]
        ids[k, : len(rows)] = torch.tensor([tokens.index(s) for s in ("BOS", *word.symbols)])
        legal[k, : len(rows)] = torch.tensor(rows)
    return ids, legal


def train(model: Model, ids: Tensor, legal: Tensor, steps: int) -> None:
    optimizer = torch.optim.AdamW(model.train().requires_grad_().parameters(), lr=0.01)
    for batch in torch.randint(len(ids), (steps, BATCH)):
        used = legal[batch].any(-1)
        logits, wanted = model(ids[batch])[used], legal[batch][used].float()
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, wanted))
        optimizer.step()
    model.eval().requires_grad_(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", nargs="?", default="re:(a(ab)*b)*", help="a file, or KIND:TEXT")
    parser.add_argument("--length", type=int, default=40, help="of the longest word")
    parser.add_argument("--layers", type=int, default=1)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", metavar="FILE", help="write the model as .safetensors")
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(1)

    language, length = options.language, options.length
    tokens = ["BOS", "EOS", *starfree.info(language).alphabet]
    ids, legal = dataset(language, tokens, length, options.seed)
    model = Model(len(tokens), length + 1, options.layers)
    train(model, ids, legal, options.steps)

    ids, legal = dataset(language, tokens, length, options.seed + 1)
    wrong = ((model(ids) > 0) != legal).any(-1) & legal.any(-1)
    print(f"right at every position of {WORDS - int(wrong.any(-1).sum())} of {WORDS} test words")

    trained = starfree.torch.from_module(model, tokens)
    if options.save:
        starfree.save(trained, options.save)
    print(starfree.equivalent(trained, language, next_symbols=True, max_length=length))


if __name__ == "__main__":
    main()
