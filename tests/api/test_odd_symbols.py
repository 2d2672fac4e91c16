"""Symbols, propositions and file names that look like syntax stay text in every output."""

import json
import re
from xml.etree import ElementTree

import pytest
import z3
from answers import mona_shortest
from helpers import command, needs, tool
from pysat.formula import CNF

import starfree

ODD = ['"', "\\", "<b>", "&lt;", "]]>", "-->", "\x1b[2J", "\x9b2J", "\n(exit)", "\r", "\0", "*/"]
ODD += ["\u2028", "\u202e", "\uffff", "$x$", "|", "%s", "{}", "😀"]
NAMES = " ".join(map(json.dumps, ODD))
HEADERS = f'alphabet {NAMES}\nprops {json.dumps(ODD[6])} "<i>"\n'
PROGRAM = f'{HEADERS}Y(i) := rightmost [j<i, "<i>"(j)] Q_"<b>"(j) & Q_"\\u001b[2J"(i) : 0\n'
WORD = '"<b>"{"<i>"} "\\u001b[2J"'
GIVEN = f"brasp:{PROGRAM}"


def is_inert(text):
    return text.replace("\n", "").isprintable()


@pytest.mark.parametrize("to", ["brasp", "fo", "ltl", "re", "dfa"])
def test_a_conversion_keeps_them(to):
    source = starfree.parse(f'alphabet {NAMES}\n.* "<b>"', "re")
    text = str(starfree.convert(source, to, verify=True))
    assert is_inert(text)
    assert starfree.parse(text, to).alphabet == tuple(sorted(ODD))


@needs("dot")
def test_dot_and_svg():
    assert is_inert(starfree.convert(GIVEN, "dot"))
    picture = ElementTree.fromstring(starfree.convert(f"fo:alphabet {NAMES}\ntrue", "svg"))
    (label,) = (text.text for text in picture.findall(".//{*}text") if text.text != "0")
    assert json.loads(f"[{label}]") == sorted(ODD)


@needs("autfilt")
def test_hoa():
    text = starfree.convert(GIVEN, "hoa")
    assert is_inert(text)
    assert tool("autfilt", "--stats=%x", input=text).stdout.strip() == str(len(ODD) + 2)


@needs("mona")
def test_mona(tmp_path):
    starfree.empty(GIVEN, emit=tmp_path / "q.mona")
    assert is_inert((tmp_path / "q.mona").read_text())
    assert mona_shortest(tool("mona", "-q", tmp_path / "q.mona").stdout) == 2


@pytest.mark.parametrize(("bound", "answer"), [(1, z3.unsat), (2, z3.sat)])
def test_smtlib_and_dimacs(tmp_path, bound, answer):
    for name in ("q.smt2", "q.cnf"):
        starfree.empty(GIVEN, emit=tmp_path / name, bound=bound)
        assert is_inert((tmp_path / name).read_text())
    solver = z3.Solver()
    solver.from_file(str(tmp_path / "q.smt2"))
    assert solver.check() == answer
    declared = re.search(r"(?m)^p cnf \d+ (\d+)", (tmp_path / "q.cnf").read_text())[1]
    assert len(CNF(from_file=str(tmp_path / "q.cnf")).clauses) == int(declared)


def test_html(tmp_path):
    path = tmp_path / "<b>\x1b.brasp"
    path.write_text(PROGRAM)
    rows = {state: dict.fromkeys(ODD, "<b>") for state in ODD}
    fields = {"states": ODD, "input_symbols": ODD, "transitions": rows, "final_states": ODD}
    table = starfree.parse(json.dumps(fields | {"initial_state": "<b>"}), "dfa")
    values = [starfree.load(path), starfree.empty(path), starfree.run(path, WORD), table]
    for value in [*values, starfree.info(path), starfree.classify(path)]:
        page = ElementTree.fromstring(value._repr_html_())
        text = "".join(page.itertext())
        assert is_inert(text)
        assert "<b>" in text
        assert {bold.text for bold in page.iter("b")} <= {"refuted", "accepted"}
        assert page.find(".//i") is None


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["empty", "FILE"], 1),
        (["run", "FILE", WORD], 0),
        (["run", "FILE", "\x1b[31m"], 2),
        (["info", "FILE"], 0),
        (["classify", "FILE"], 0),
        (["convert", "FILE", "--to", "ltl"], 0),
        (["equiv", "FILE", "fo:alphabet a\ntrue"], 2),
        (["info", "FILE", "--\x1b[2J"], 2),
        (["info", "FILE", "--at", "\x1b[2J"], 2),
        (["gate", "MANIFEST", "--junit", "REPORT"], 1),
    ],
)
def test_the_terminal_and_junit(tmp_path, arguments, code):
    names = {"FILE": "<b>\x1b[2J.brasp", "MANIFEST": "\x1b[2J.toml", "REPORT": "report.xml"}
    (tmp_path / names["FILE"]).write_text(PROGRAM)
    (tmp_path / names["MANIFEST"]).write_text('[[check]]\nquery = "empty"\nleft = "*.brasp"')
    done = command(*(names.get(word, word) for word in arguments), cwd=tmp_path)
    assert done.returncode == code
    assert is_inert(done.stdout + done.stderr)
    if "REPORT" in arguments:
        assert WORD in ElementTree.parse(tmp_path / "report.xml").find(".//failure").text
