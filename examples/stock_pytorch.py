"""Runs a model that was compiled to softmax, with PyTorch alone: starfree is not imported.

python examples/stock_pytorch.py MODEL.safetensors SYMBOL...
"""

import json
import sys
from collections.abc import Sequence

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention


def logits(path: str, word: Sequence[str]) -> Tensor:
    """The read-out at each position, markers included. The model has no propositions."""
    weights = load_file(path)
    with safe_open(path, "pt") as file:
        layout = json.loads(file.metadata()["starfree"])

    def apply(name: str, x: Tensor) -> Tensor:
        return linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    bos, eos = ["BOS"] * layout.get("bos", 0), ["EOS"] * layout.get("eos", 0)
    rows = [*layout["alphabet"], *bos, *eos]
    x = weights["embedding.weight"][[rows.index(token) for token in (*bos, *word, *eos)]]
    j = torch.arange(len(x)) + 1 - len(bos)
    i = j[:, None]
    for k in range(len(layout.get("positions", ()))):
        table = weights[f"positions.{k}.weight"]
        x = x + table[j % len(table)]
    masks = {"j<i": j < i, "j<=i": j <= i, "i<j": i < j, "i<=j": i <= j}
    for number, layer in enumerate(layout["layers"]):
        before = x
        for k, head in enumerate(layer["heads"]):
            name = f"layers.{number}.heads.{k}"
            query, key, value = (apply(f"{name}.{m}", before) for m in ("query", "key", "value"))
            bias = (-head["slope"] * (i - j).abs()).masked_fill(~masks[head["mask"]], -torch.inf)
            fetched = scaled_dot_product_attention(query, key, value, bias, scale=head["scale"])
            x = x + apply(f"{name}.out", fetched.nan_to_num())  # an empty row gives 0
        if (block := f"layers.{number}.ffn") + ".up.weight" in weights:
            x = x + apply(f"{block}.down", apply(f"{block}.up", x).relu())
    return apply("output", x)


if __name__ == "__main__":
    print(logits(sys.argv[1], sys.argv[2:]).T)
