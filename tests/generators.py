"""Seeded random inputs, rewrites that keep their meaning, and single mutations."""

from oracle import CONNECTIVES, MASKS, ORDERS, Formula, Operation, Program, short_words

SIGNATURES = [
    ("ab", ""),
    ("ab", ""),
    ("abc", ""),
    ("ab", "p"),
    ("", "pq"),
    ("abcde", ""),
    ("a", ""),
]
OTHER_TIE = {"leftmost": "rightmost", "rightmost": "leftmost"}


def boolean(rng, atom, depth):
    roll = rng.random()
    if depth == 0 or roll < 0.25:
        return rng.random() < 0.5 if rng.random() < 0.06 else atom()
    if roll < 0.42:
        return ("!", boolean(rng, atom, depth - 1))
    sign = rng.choice(["&", "&", "|", *CONNECTIVES])
    return (sign, boolean(rng, atom, depth - 1), boolean(rng, atom, depth - 1))


def residue(rng, variable):
    modulus = rng.choice([1, 2, 2, 3, 5])
    return ("mod", variable, modulus, rng.randrange(modulus))


def random_program(rng, signature=None, size=None):
    symbols, props = signature or rng.choice(SIGNATURES)
    markers = rng.choice([(), (), ("BOS",), ("EOS",), ("BOS", "EOS")])
    inputs, operations = [*(f"Q_{s}" for s in (*symbols, *markers)), *props], []

    def term(variables, depth):
        def atom():
            if rng.random() < 0.06:
                return residue(rng, rng.choice(variables))
            recent = [operation.name for operation in operations[-3:]]
            names = recent if recent and rng.random() < 0.6 else inputs
            return ("name", rng.choice(names), rng.choice(variables))

        return boolean(rng, atom, depth)

    for k in range(size or rng.randint(1, 5)):
        name = f"V{k if rng.random() < 0.9 else rng.randint(0, k)}"
        if rng.random() < 0.15:
            operations.append(Operation(name, term("i", 2)))
            continue
        default = None if "EOS" in markers and rng.random() < 0.4 else term("i", 1)
        tie, mask = rng.choice(list(OTHER_TIE)), rng.choice(list(MASKS))
        operations.append(Operation(name, term("ijj", 2), tie, mask, term("ijj", 2), default))
    return Program(
        symbols, props, markers, rng.choice(["last", "last", "first"]), tuple(operations)
    )


def random_formula(rng, signature=None):
    symbols, props = signature or rng.choice(SIGNATURES)
    arities = dict.fromkeys([*(f"Q_{s}" for s in symbols), *props] * 2 + ["first", "last"], 1)

    def atom(scope):
        x, y, roll = rng.choice(scope), rng.choice(scope), rng.random()
        if roll < 0.3:
            return ("order", rng.choice(list(ORDERS)), x, y)
        if roll < 0.4:
            return ("plus", x, y, rng.randint(0, 2)) if roll < 0.36 else residue(rng, x)
        name = rng.choice(list(arities))
        return ("name", name, *rng.choices(scope, k=arities[name]))

    def nearest(scope):
        """The shape of attention, with signs that may or may not make it one."""
        x, signs = rng.choice(scope), rng.choice([("<", "<="), (">", ">=")])
        near, bound, gap = (
            rng.choice(signs),
            rng.choice(signs),
            rng.choice([signs[0]] * 3 + list(ORDERS)),
        )
        between = ("&", ("order", gap, "u", "v"), ("order", bound, "v", x))
        blocked = ("exists", "v", ("&", between, formula(["v", "v", x], 0)))
        found = ("&", ("order", near, "u", x), formula(["u", "u", x], 0))
        return ("exists", "u", ("&", found, ("!", blocked)))

    def formula(scope, depth):
        def leaf():
            if scope and (depth == 0 or rng.random() < 0.45):
                return atom(scope)
            if scope and rng.random() < 0.25:
                return nearest(scope)
            variable = rng.choice("xyz")
            return (
                rng.choice(["exists", "forall"]),
                variable,
                formula([*scope, variable], depth - 1),
            )

        return boolean(rng, leaf, 2 if scope else 1)

    definitions = []
    for k in range(rng.randint(0, 2)):
        parameters = rng.sample("xyz", rng.randint(0, 3))
        definitions.append((f"d{k}", parameters, formula(parameters, 1)))
        arities[f"d{k}"] = len(parameters)
    return Formula(symbols, props, tuple(definitions), formula([], rng.randint(1, 3)))


def random_input(rng, signature=None):
    return rng.choice([random_program, random_program, random_formula])(rng, signature)


def at_i(term):
    return (
        tuple("i" if part == "j" else at_i(part) for part in term) if type(term) is tuple else term
    )


def choice(test, then, otherwise):
    return ("|", ("&", test, then), ("&", ("!", test), otherwise))


def rewritten_operation(rng, operation):
    name, value, tie, mask, score, default = operation
    helper = operation._replace(name=f"{name}_h")
    helped = ("name", helper.name, "i")
    if tie is None:
        return [operation._replace(value=("^", ("!", value), True))]
    if default is None:  # the fall-back on a zero score, spelled out
        return [helper._replace(score=True), operation._replace(default=helped)]
    if (tie, mask) in (("rightmost", "j<=i"), ("leftmost", "i<=j")):
        here = choice(at_i(score), at_i(value), helped)
        return [helper._replace(mask=mask.replace("=", "")), Operation(name, here)]
    if rng.random() < 0.5:
        negated = helper._replace(value=("!", value), default=("!", default))
        return [negated, Operation(name, ("!", helped))]
    found = Operation(f"{name}_f", True, OTHER_TIE[tie], mask, score, False)
    joined = choice(("name", found.name, "i"), helped, default)
    return [found, helper._replace(default=True), Operation(name, joined)]


def rewritten_term(rng, term):
    match term:
        case ("exists" | "forall" as binder, variable, body):
            dual = "forall" if binder == "exists" else "exists"
            return ("!", (dual, variable, ("!", rewritten_term(rng, body))))
        case ("order", "<", x, y):
            return ("exists", "s", ("&", ("plus", "s", x, 1), ("order", "<=", "s", y)))
        case ("name", "last", x):
            return ("forall", "s", ("order", "<=", "s", x))
        case ("!", inner):
            return ("->", rewritten_term(rng, inner), False)
        case (sign, left, right) if sign in CONNECTIVES:
            left, right = rewritten_term(rng, left), rewritten_term(rng, right)
            return (
                choice(left, (sign, True, right), (sign, False, right))
                if rng.random() < 0.2
                else (sign, left, right)
            )
    return term


def rewritten(rng, spec):
    """Another input with the same language."""
    if spec.kind == "brasp":
        operations = (new for old in spec.operations for new in rewritten_operation(rng, old))
        return spec._replace(operations=tuple(operations))
    definitions = tuple((n, ps, rewritten_term(rng, body)) for n, ps, body in spec.definitions)
    return spec._replace(definitions=definitions, sentence=rewritten_term(rng, spec.sentence))


def mutated_term(rng, term):
    inner = [k for k, part in enumerate(term) if type(part) is tuple] if type(term) is tuple else []
    if not inner or rng.random() < 0.15:
        return ("!", term)
    k = rng.choice(inner)
    return (*term[:k], mutated_term(rng, term[k]), *term[k + 1 :])


def mutated(rng, spec):
    """The input with one thing changed. Its language may or may not change."""
    if spec.kind == "fo":
        return spec._replace(sentence=mutated_term(rng, spec.sentence))
    operations = list(spec.operations)
    old = operations[k := rng.randrange(len(operations))]
    changes = [{"value": mutated_term(rng, old.value)}]
    if old.tie:
        changes += [{"tie": OTHER_TIE[old.tie]}, {"mask": rng.choice(list(MASKS))}]
        changes.append({"score": mutated_term(rng, old.score)})
    operations[k] = old._replace(**rng.choice(changes))
    return spec._replace(operations=tuple(operations))


def random_pair(rng):
    """Two inputs, and whether they are known to be equivalent."""
    left, roll = random_input(rng), rng.random()
    while len({left.accepts(word) for word in short_words(left, 40)[1:]}) < 2:  # most are constant
        left = random_input(rng)
    if roll < 0.15:
        return left, random_input(rng, (left.symbols, left.props)), False
    if roll < 0.45:
        return left, rewritten(rng, left), True
    return left, rewritten(rng, mutated(rng, left)), False
