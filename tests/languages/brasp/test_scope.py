"""The headers `length`, `unspecified` and `tolerance`."""

import pytest
from helpers import refusal
from nearly_hard_models import model_of

import starfree
from starfree.languages.brasp.scope import SCOPE_HEADERS, Scope

OUTPUT = 'alphabet a\nOut(i) := "1"'


@pytest.mark.parametrize("name", SCOPE_HEADERS)
@pytest.mark.parametrize(
    "text",
    [
        "{0}(i) := Q_a(i)\nY(i) := (1 &\n{0} (i))",
        "{0} = symbol a\ny = (true &\n{0}\n)",
        "{0} = symbol a\ny = (\n{0} | {0})",
        "{0} = symbol a\ny = (\n{0} and {0})",
    ],
)
def test_a_vector_of_that_name_can_start_a_continued_line(name, text):
    program = starfree.parse(f"alphabet a b\n{text.format(name)}", "brasp")
    assert (program.accepts("a"), program.accepts("b")) == (True, False)


def test_they_are_read_and_written_back():
    program = starfree.parse(f'length 3\nunspecified "x" "y z"\ntolerance 1e-5\n{OUTPUT}', "brasp")
    assert program.scope == Scope(3, ("x", "y z"), 1e-5)
    assert starfree.parse(str(program), "brasp").scope == program.scope


@pytest.mark.parametrize(
    ("header", "said"), [("length 0", "a whole number"), ("tolerance -1", "0 or more")]
)
def test_a_number_out_of_range_is_refused(header, said):
    assert said in str(refusal(starfree.parse, f"{header}\n{OUTPUT}", "brasp"))


def with_gaps(at_a, at_b):
    return f'brasp:alphabet a b\nunspecified "?"\nOut(i) := if Q_a(i) then "{at_a}" else "{at_b}"'


@pytest.mark.parametrize(
    ("left", "right", "options", "verdict"),
    [
        ("??", "xy", {}, "unknown"),
        ("xy", "??", {}, "unknown"),
        ("x?", "?y", {}, "unknown"),  # each leaves out what the other specifies
        ("x?", "xy", {"assume": "re:b+"}, "unknown"),
        ("x?", "xy", {"assume": "re:b+a"}, "proved"),
        ("x?", "xy", {"assume": "re:b+|bbba", "max_length": 3}, "unknown"),
        ("x?", "x?", {}, "proved"),
    ],
)
def test_a_proof_needs_a_specified_position(left, right, options, verdict):
    result = starfree.equivalent(with_gaps(*left), with_gaps(*right), jobs=1, **options)
    assert result.verdict == verdict
    assert verdict == "proved" or "any model would pass" in result.reason


@pytest.mark.parametrize("output", ["Out", {"name": "Out", "classes": 2}])
@pytest.mark.parametrize(("bias", "in_float32"), [(1, True), (100_000, False)])
def test_a_tolerance_does_not_hide_the_rounding_of_a_large_logit(output, bias, in_float32):
    rows = slice(output == "Out", 2)  # the number of two classes is the second less the first
    tensors = {"output.weight": [[0], [1]][rows], "output.bias": [0, bias][rows]}
    model = model_of({"embedding.weight": [[0.003], [0]], **tensors}, [], outputs=[output])
    program = f'brasp:tolerance 0.001\nOut(i) := if Q_a(i) then "{bias}.003" else "{bias}"'
    options = {"max_length": 2, "jobs": 1, "timeout": 20}
    assert starfree.equivalent(program, model, arithmetic="real", **options)
    result = starfree.equivalent(program, model, arithmetic="float32", **options)
    assert (result.verdict == "proved") == in_float32
    wrong = starfree.equivalent(program.replace(".003", ".005"), model, **options)
    assert wrong.counterexample.values == (f"{bias}.005", f"{bias}.003")


def with_flag(at_a, at_b, flag, headers='unspecified "?"'):
    out = f'Out(i) := if Q_a(i) then "{at_a}" else "{at_b}"'
    return f"brasp:alphabet a b\n{headers}\nFlag(i) := {flag}\n{out}"


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("other", "wrong"),
    [
        (("x", "z", "Q_a(i-1)"), None),
        (("y", "z", "Q_a(i-1)"), ("a", "Out")),
        (("x", "z", "Q_a(i-1) & Q_a(i)"), ("ab", "Flag")),
        (("x", "z", "Q_a(i-1) | Q_b(i)"), ("b", "Flag")),
    ],
)
def test_the_headers_count_among_several_pairs(other, wrong, swapped, tmp_path):
    sides = [with_flag("x", "?", "Q_a(i-1)"), with_flag(*other, headers="")]
    sides, proof = sides[::-1] if swapped else sides, tmp_path / "proof"
    result = starfree.equivalent(*sides, vectors="Out,Flag", certificate=proof, jobs=1)
    found = result.counterexample
    assert (found and (str(found), found.vector)) == wrong
    if wrong:
        assert f"first part: {found.vector} at position {found.length}" in str(result)
    else:
        assert 'gives "?" are left out' in str(starfree.audit(proof, *sides))
        assert starfree.audit(proof, *sides)


def test_each_side_may_specify_a_pair():
    left = with_flag("x", "?", 'if Q_a(i) then "p" else "q"')
    right = with_flag("?", "q", 'if Q_a(i) then "x" else "y"')
    assert starfree.equivalent(left, right, vectors="Out=Flag,Flag=Out", jobs=1)
    wrong = starfree.equivalent(left.replace('"q"', '"r"'), right, vectors="Out=Flag,Flag=Out")
    assert (wrong.counterexample.vector, wrong.counterexample.values) == ("Flag", ("r", "q"))


def test_one_unspecified_pair_leaves_the_others_to_be_proved():
    result = starfree.equivalent(with_flag(*"??1"), with_flag(*"xy1"), vectors="Out,Flag", jobs=1)
    assert result
    assert "no position was found at which {Out} is specified" in result.notes


@pytest.mark.parametrize("engine", ["auto", "evaluation"])
@pytest.mark.parametrize("arithmetic", ["real", "float32"])
@pytest.mark.parametrize("accept", [">0", ">=0"])
def test_a_number_is_compared_beside_a_boolean_output(accept, arithmetic, engine):
    tensors = {"embedding.weight": [[1.25, 1], [2, -1]], "output.weight": [[1, 0], [0, 1]]}
    model = model_of(tensors, [], outputs=["Out", "Flag"], accept=accept)
    options = {"vectors": "Out,Flag", "max_length": 2, "arithmetic": arithmetic, "engine": engine}

    def check(at_a, flag, tolerance=0.3):
        program = with_flag(at_a, 2, flag, f"tolerance {tolerance}")
        return starfree.equivalent(model, program, jobs=1, **options)

    assert check(1, "Q_a(i)")
    assert check(1.6, "Q_a(i)").counterexample.values == ("1.25", "1.6")
    assert check(0.9, "Q_a(i)").counterexample.values == ("1.25", "0.9")
    assert check(1, "1").counterexample.vector == check(1, "0").counterexample.vector == "Flag"
    counts = starfree.errors(model, with_flag(1, 2, "1", "tolerance 0.3"), **options).lengths
    assert [(row.wrong_at_least, row.wrong_at_most) for row in counts] == [(1, 1), (3, 3)]
    if arithmetic == "real":  # the number is just at the tolerance
        assert check(1, "Q_a(i)", 0.25)
