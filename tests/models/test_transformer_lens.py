"""State dicts of TransformerLens, against its forward pass written out in numpy."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import refusal

import starfree
from starfree.weights import Rotary, from_transformer_lens

TOKENS, WIDTH, HEADS, SIZE = ["a", "BOS", "b", "EOS"], 6, 2, 4


def old_state(norms=True, mlp=True, groups=HEADS):
    grouped = "_" * (groups < HEADS)
    shapes = {"embed.W_E": (4, WIDTH), "pos_embed.W_pos": (9, WIDTH)}
    shapes |= {"unembed.W_U": (WIDTH, 4), "unembed.b_U": (4,)}
    block = {"attn.W_Q": (HEADS, WIDTH, SIZE), "attn.b_Q": (HEADS, SIZE)}
    block |= {"attn.W_O": (HEADS, SIZE, WIDTH), "attn.b_O": (WIDTH,), "attn.IGNORE": ()}
    for part in "KV":
        block[f"attn.{grouped}W_{part}"] = (groups, WIDTH, SIZE)
        block[f"attn.{grouped}b_{part}"] = (groups, SIZE)
    if mlp:
        block |= {"mlp.W_in": (WIDTH, 5), "mlp.b_in": (5,), "mlp.W_out": (5, WIDTH)}
    if norms:
        block |= {f"{n}.{part}": (WIDTH,) for n in ("ln1", "ln2")[: 1 + mlp] for part in "wb"}
        shapes |= {"ln_final.w": (WIDTH,), "ln_final.b": (WIDTH,)}
    shapes |= {f"blocks.0.{name}": shape for name, shape in block.items()}
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.7, shape) for name, shape in shapes.items()}


def forward_of(state, bare_norm=False, rotary=False):
    s = {name.removeprefix("blocks.0.").replace("._", "."): a for name, a in state.items()}

    def norm(x, name):
        if f"{name}.w" not in s and not bare_norm:
            return x
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * s.get(f"{name}.w", 1) + s.get(f"{name}.b", 0)

    def forward(word):
        ids = [TOKENS.index(symbol) for symbol in ("BOS", *word.symbols)]
        x = s["embed.W_E"][ids] + s["pos_embed.W_pos"][: len(ids)]
        q, k, v = (norm(x, "ln1") @ s[f"attn.W_{p}"] + s[f"attn.b_{p}"][:, None] for p in "QKV")
        if rotary:  # neighbouring coordinates, as one complex number
            turns = np.exp(1j * np.arange(len(ids))[:, None] * [1, 0.01])
            q, k = ((each.view(complex) * turns).view(float) for each in (q, k))
        weights = np.tril(np.exp(q @ k.swapaxes(1, 2) / SIZE**0.5))
        x = (
            x
            + (weights / weights.sum(-1, keepdims=True) @ v @ s["attn.W_O"]).sum(0)
            + s["attn.b_O"]
        )
        if "mlp.W_in" in s:
            x = x + np.maximum(norm(x, "ln2") @ s["mlp.W_in"] + s["mlp.b_in"], 0) @ s["mlp.W_out"]
        return norm(x, "ln_final") @ s["unembed.W_U"] + s["unembed.b_U"]

    return forward


def new_names(state):
    new = {"embed.weight": state["embed.W_E"], "pos_embed.weight": state["pos_embed.W_pos"]}
    new |= {"unembed.weight": state["unembed.W_U"].T, "unembed.bias": state["unembed.b_U"]}
    at = "blocks.0.attn"
    for part in "QKV":
        new[f"{at}.{part.lower()}.weight"] = (
            state[f"{at}.W_{part}"].swapaxes(1, 2).reshape(-1, WIDTH)
        )
        new[f"{at}.{part.lower()}.bias"] = state[f"{at}.b_{part}"].ravel()
    new[f"{at}.o.weight"] = state[f"{at}.W_O"].reshape(-1, WIDTH).T
    return new | {f"_orig_mod.{at}.o.bias": state[f"{at}.b_O"]}


def imported(state, forward, **keywords):
    keywords = {"causal": True, "activation": "relu", "samples": 12} | keywords
    return from_transformer_lens(state, TOKENS, forward=forward, **keywords)


@pytest.mark.parametrize(
    ("stored", "rename", "run", "keywords"),
    [
        ({}, dict, {}, {}),
        ({"groups": 1}, dict, {"rotary": True}, {"rotary": Rotary.from_base(4, pairs="adjacent")}),
        ({"norms": False}, dict, {"bare_norm": True}, {}),
        ({"norms": False, "mlp": False}, new_names, {}, {"activation": None}),
    ],
    ids=["old names", "rotary and grouped", "folded norms", "new names, attention only"],
)
def test_every_logit_is_that_of_the_state_dict(stored, rename, run, keywords):
    forward = forward_of(state := old_state(**stored), **run)
    model = imported(rename(state), forward, **keywords)
    assert model.token_outputs == tuple(TOKENS)
    margins = starfree.run(model, "abba").margins
    found = np.array([margins[token] for token in TOKENS]).T
    assert found == pytest.approx(forward(model.word("abba")), abs=1e-6)


def test_without_a_position_table_the_mask_limits_the_length():
    state = old_state() | {"blocks.0.attn.mask": np.ones((9, 9), bool)}
    forward = forward_of(state | {"pos_embed.W_pos": np.zeros((9, WIDTH))})
    del state["pos_embed.W_pos"]
    assert imported(state, forward).longest == 8


@pytest.mark.parametrize(
    ("more", "keywords", "said"),
    [
        ({}, {"causal": False}, "forward and the built model differ"),
        ({}, {"activation": "gelu_new"}, "forward and the built model differ"),
        ({}, {"activation": None}, "name its activation"),
        ({}, {"activation": "solu_ln"}, "activation must be one of"),
        ({"blocks.0.mlp.ln.w": np.ones(5)}, {}, "blocks.0.mlp.ln.weight has no place"),
        ({"blocks.0.mlp.W_gate": np.ones((WIDTH, 5))}, {}, "b_in is added after the gate"),
    ],
)
def test_what_does_not_fit_is_refused(more, keywords, said):
    state = old_state()
    assert said in str(refusal(imported, state | more, forward_of(state), **keywords))


@pytest.mark.parametrize(
    "setting", [{"eps": 1e-6}, {"act_fn": "gelu"}, {"attn_scores_soft_cap": 50.0}]
)
def test_a_module_s_own_settings_must_agree_even_where_the_samples_do(setting):
    forward = forward_of(state := old_state())
    usual = {"eps": 1e-5, "act_fn": "relu", "attn_scores_soft_cap": -1.0}
    forward.cfg = SimpleNamespace(**usual)
    assert imported(state, forward).longest == 8
    forward.cfg = SimpleNamespace(**usual | setting)
    assert "the module" in str(refusal(imported, state, forward))
