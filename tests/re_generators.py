"""Random regular expressions and DFAs as text, and the languages of expressions by brute force."""

import json
from itertools import product

_POSTFIX = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def random_tree(rng, symbols="ab", depth=4, stars=True, boolean=True):
    """An expression as nested tuples. Without `boolean` it has no complement or intersection."""
    if depth == 0 or rng.random() < 0.1:
        roll = rng.random()
        if roll < 0.65:
            return ("class", rng.choice(symbols), False)
        if roll < 0.85:
            members = rng.sample(list(symbols), rng.randint(0, len(symbols) - 1))
            return ("class", "".join(members), rng.random() < 0.6)
        return rng.choice([("epsilon",), ("not", ("class", "", False))][: 1 + boolean])
    op = rng.choice(
        ["cat"] * 4 + ["or", "or", "repeat", "repeat"] + ["not", "not", "and"] * boolean
    )
    count = 1 if op in ("not", "repeat") else rng.choice([2, 2, 3])
    operands = [random_tree(rng, symbols, depth - 1, stars, boolean) for _ in range(count)]
    if op != "repeat":
        return (op, *operands)
    least = rng.choice([0, 0, 1, 2, 3])
    counts = [(0, 1), (least, least), (least, least + rng.randint(1, 4))]
    return (op, *operands, *rng.choice(counts + [(0, None), (0, None), (least, None)] * stars))


def tree_text(tree, around=0):
    """The text, with no more brackets than the precedences need."""
    op, *parts = tree
    binding = {"or": 0, "and": 1, "cat": 2, "not": 3, "repeat": 4}.get(op, 5)
    if op == "epsilon":
        text = "()"
    elif op == "class":
        text = f"[{'^' * parts[1]}{parts[0]}]"
        text = "." if text == "[^]" else parts[0] if len(text) == 3 else text
    elif op == "not":
        text = "!" + tree_text(parts[0], 3)
    elif op == "repeat":
        body, least, most = parts
        count = f"{{{least}}}" if least == most else f"{{{least},{'' if most is None else most}}}"
        signs = [sign for sign, counts in _POSTFIX.items() if counts == (least, most)]
        text = tree_text(body, 5) + (signs[0] if signs else count)
    else:
        text = {"or": "|", "and": "&", "cat": ""}[op].join(tree_text(p, binding) for p in parts)
    return text if binding >= around else f"({text})"


def random_expression(rng, symbols="ab", depth=4, stars=True):
    """The text of a `.re` file over these one-letter symbols."""
    return f"alphabet {' '.join(symbols)}\n{tree_text(random_tree(rng, symbols, depth, stars))}\n"


def random_table(rng, symbols="ab", states=4):
    """The text of a DFA file. Some transitions are missing."""
    names = range(rng.randint(1, states))
    rows = {q: {s: rng.choice(names) for s in symbols if rng.random() < 0.85} for q in names}
    return json.dumps(
        {
            "states": list(names),
            "input_symbols": list(symbols),
            "transitions": rows,
            "initial_state": 0,
            "final_states": rng.sample(names, (len(names) + 1) // 2),
        }
    )


def short_words(symbols, longest):
    return ["".join(word) for n in range(longest + 1) for word in product(symbols, repeat=n)]


def tree_language(tree, symbols, longest):
    """The set of the tree's words of at most that length, straight from the definitions."""

    def concatenate(left, right):
        return {u + v for u in left for v in right if len(u) + len(v) <= longest}

    op, *parts = tree
    if op == "epsilon":
        return {""}
    if op == "class":
        return {symbol for symbol in symbols if (symbol in parts[0]) != parts[1]}
    found = tree_language(parts[0], symbols, longest)
    if op == "not":
        return set(short_words(symbols, longest)) - found
    if op == "repeat":
        _, least, most = parts
        powers = [{""}]
        for _ in range(least + longest if most is None else most):
            powers.append(concatenate(powers[-1], found))
        return set().union(*powers[least:])
    combine = {"or": set.union, "and": set.intersection, "cat": concatenate}[op]
    for part in parts[1:]:
        found = combine(found, tree_language(part, symbols, longest))
    return found
