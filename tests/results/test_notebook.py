"""What a notebook shows."""

import json
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from helpers import EXAMPLES, needs

import starfree

PROGRAM = EXAMPLES / "dyck2.brasp"


def shown(value):
    return ElementTree.fromstring(value._repr_html_())


def tables(value):
    return [[[cell.text or "" for cell in row] for row in t] for t in shown(value).iter("table")]


def test_a_run_is_a_table_of_its_trace():
    run = starfree.run(PROGRAM, "llrr")
    ((positions, letters, *rows),) = tables(run)
    assert (positions[1:], letters[1:]) == (list("1234"), list("llrr"))
    vectors = {name: [d == "1" for d in digits] for name, *digits in rows if name != "from"}
    assert vectors == run.trace
    assert rows[1] == ["from", *("-" if k is None else f"@{k}" for k in run.attention[rows[0][0]])]
    assert shown(run).find(".//b").text == "accepted"


def test_a_model_shows_where_its_heads_attend():
    run = starfree.run(EXAMPLES / "dyck2.safetensors", "lr")
    rows = {name: cells for name, *cells in tables(run)[0]}
    assert run.attention
    for head, targets in run.attention.items():
        assert rows[head] == ["-" if k is None else f"@{k}" for k in targets]


def test_a_refutation_has_both_traces_with_the_parting_marked():
    result = starfree.equivalent(PROGRAM, EXAMPLES / "dyck2_bug.brasp")
    page = shown(result)
    assert "".join(page[0].itertext()) == str(result).partition("\n")[0]
    assert len(tables(result)) == 2
    marked = [cell.text for cell in page.iter("td") if "outline" in cell.get("style", "")]
    assert sorted(marked) == ["0", "1"]


@pytest.mark.parametrize("options", [{}, {"engine": "bounded", "bound": 2}])
def test_other_verdicts_say_what_the_text_says(options):
    result = starfree.equivalent(PROGRAM, EXAMPLES / "dyck2.fo", **options)
    assert ["".join(line.itertext()) for line in shown(result)] == str(result).splitlines()


def test_facts_are_tables():
    assert ["states", "4"] in tables(starfree.info(EXAMPLES / "dyck2.fo"))[0]
    assert tables(starfree.classify("re:(aa)*"))[0][0][:2] == ["star-free", "no"]


@needs("dot")
def test_an_automaton_is_a_picture_and_a_table():
    table = starfree.load(EXAMPLES / "dyck2.json")
    picture = b64decode(shown(table).find("img").get("src").partition(",")[2])
    texts = sorted(text.text for text in ElementTree.fromstring(picture).findall(".//{*}text"))
    assert texts == ["depth 0", "depth 1", "depth 2", "l", "l", "r", "r"]
    assert tables(table)[0][:2] == [["", "l", "r", "accepts"], ["→ depth 0", "depth 1", "", "yes"]]
    svg = starfree.convert(table, "svg")
    assert svg._repr_svg_() == svg


def test_without_graphviz_there_is_still_the_table(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    table = starfree.load(EXAMPLES / "dyck2.json")
    assert (shown(table).find("img"), len(tables(table)[0])) == (None, 4)


def test_large_things_are_cut():
    states = list(range(5000))
    fields = {"states": states, "input_symbols": ["a"], "transitions": {}, "final_states": []}
    table = starfree.parse(json.dumps(fields | {"initial_state": 0}), "dfa")
    program = starfree.parse("".join(f"P{k}(i) := Q_a(i)\n" for k in states), "brasp")
    for value in (table, program, starfree.run(program, "a" * 5000)):
        assert len(value._repr_html_()) < 200_000
        assert {"…", "part"} & set("".join(shown(value).itertext()).split())
