"""The headers `length`, `unspecified` and `tolerance`."""

import pytest
from helpers import refusal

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
