"""Reading the gate's manifest."""

from pathlib import Path

import pytest
from helpers import refusal

from starfree.gate.manifest import read_manifest
from starfree.gate.outputs import require_safe_outputs

CHECK = '[[check]]\nleft = "a.fo"\nright = "b.fo"\n'
COMPILE = '[[check]]\nleft = "a.fo"\ncompile = "dfa"\n'


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entries(text, path="starfree.toml", **defaults):
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_manifest(path, defaults)


def touch(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("true")


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ("", (1, 1), "no checks"),
        ("timeout = 1\ncheck = []", (2, 1), "no checks"),
        ("[[check]]\nleft = a.fo", (2, 8), "not TOML"),
        ('[[check]]\nleft = "a', (2, 10), "not TOML"),
        ('[[check]]\nleft = "a\\x.fo"', (2, 12), "single quotes"),
        (b"# caf\xe9", (1, 6), "UTF-8"),
        ("a = " + "[" * 5000, (None, None), "starfree.toml"),
        ("timeot = 1\n" + CHECK, (1, 1), "did you mean timeout?"),
        ("[[checks]]\nleft = 'a.fo'", (1, 1), "did you mean check?"),
        ("[check]\nleft = 'a.fo'", (1, 1), "double brackets"),
        ("check = [1]", (1, 1), "array of tables"),
        ("left = 'a.fo'", (1, 1), "under a [[check]]"),
        ('junit = "out.xml"\n' + CHECK, (1, 1), "--junit"),
        (CHECK + CHECK + '  "rigth" = 1', (7, 3), "did you mean right?"),
        (CHECK + "max-length = 1", (4, 1), "did you mean max_length?"),
        (CHECK + "[check.extra]\nleft = 1", (1, 1), "unknown key extra"),
        (CHECK + "name = '''\n[[check]]\nbound = 1''' # bound = 2\nbound = -1", (7, 9), "whole"),
        (CHECK + "props = [\n'p', # ]\n]\nnonempty = 'no'", (7, 12), "true or false"),
        ("check = [{left='a.fo', compile='fo'},\n {left='a.fo', right=2}]", (2, 22), "a string"),
        ("timeout = true\n" + CHECK + "timeout = 1", (1, 11), "a number above 0"),
        (CHECK + "alphabet = {a = 1}", (4, 12), "a table"),
        (CHECK + "assume = 3", (4, 10), "a string"),
        (CHECK + "assume = 'fo:-'", (4, 10), "standard input"),
        (CHECK + "emit = ''", (4, 8), "empty"),
        (CHECK + 'emit = "\\u0000"', (4, 8), "null"),
        (CHECK + "query = 'equivalent'", (4, 9), "did you mean equiv?"),
        (CHECK + "expect = 'unknown'", (4, 10), "proved, refuted"),
        (CHECK + "expect = 'refuted'\nword = 'a{'", (5, 8), "unexpected {"),
        (CHECK + "word = ''", (4, 1), "contradicts"),
        (CHECK + "query = 'empty'", (3, 1), "contradicts"),
        (CHECK + "query = 'subset'\nvectors = 'P'", (5, 1), "contradicts"),
        (CHECK + "compile = 'fo'", (3, 1), "contradicts"),
        ("cross_check = true\n" + CHECK + "engine = 'bounded'", (5, 1), "cross_check = false"),
        ("engine = 'bounded'\ncross_check = true\n" + CHECK, (3, 1), "contradicts"),
        (CHECK + "masks = 'leftmost'", (4, 1), "needs compile"),
        (COMPILE + "masks = 'leftmost'", (4, 1), "for brasp"),
        (COMPILE + "shallow = 'yes'", (4, 11), "true or false"),
        (CHECK + "query = 'errors'", (1, 1), "max-length"),
        (CHECK + "max_error_rate = 0.1", (4, 1), 'needs query = "errors"'),
        (CHECK + "query = 'errors'\nmax_error_rate = 5", (5, 18), "from 0 to 1"),
        (CHECK + "query = 'errors'\nexpect = 'refuted'", (5, 1), "contradicts"),
        (COMPILE + "query = 'subset'", (4, 1), "contradicts"),
        (COMPILE + "expect = 'refuted'", (4, 1), "contradicts"),
        (COMPILE.replace("dfa", "dot"), (3, 11), "one of"),
        (CHECK + "[[check]]\nright = 'a.fo'", (4, 1), "no left"),
        ("[[check]]\nleft = 'a.fo'", (1, 1), "nothing to compare"),
        ("[[check]]\nleft = 'fo:true'\nright = '{stem}.fo'", (3, 1), "not a file"),
        (CHECK.replace("a.fo", "*.fo"), (2, 8), "matches no file"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_an_error_points_at_its_cause(text, place, said):
    error = refusal(entries, text)
    assert (error.path, error.line, error.column) == ("starfree.toml", *place)
    assert said in str(error)


def test_a_missing_manifest():
    assert "cannot be read" in str(refusal(read_manifest, "starfree.toml", {}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf(encoding):
    found = entries((CHECK * 2).replace("\n", "\r\n").encode(encoding))
    assert [(entry.name, entry.line) for entry in found] == [("equiv a.fo b.fo", n) for n in (1, 4)]


def test_patterns_and_paths_start_at_the_manifest():
    touch("[ci]/p/b.v2.fo", "[ci]/p/deep/a.fo", "[ci]/p/folder.fo/notes", "p/elsewhere.fo")
    text = "assume = 'only.fo'\n[[check]]\nname = 'n'\nleft = 'p/**/*.fo'\n"
    text += "right = 'out/{stem}.json'\nemit = '{stem}.cnf'"
    first, second = entries(text, "[ci]/gate.toml")
    assert (first.name, second.name) == ("n: p/b.v2.fo", "n: p/deep/a.fo")
    assert first.inputs == (Path("[ci]/p/b.v2.fo"), Path("[ci]/out/b.v2.json"))
    assert (second.options.assume, second.options.emit) == (Path("[ci]/only.fo"), "[ci]/a.cnf")


def test_odd_file_names_stay_files():
    names = ["a1.fo", "a[1].fo", "e\u0301.fo", "fo:true.fo"]
    touch(*names)
    found = entries("".join(CHECK.replace("a.fo", p) for p in ("a[1].fo", names[2], "fo?true.fo")))
    assert [entry.inputs[0] for entry in found] == list(map(Path, names))


def test_a_check_overrides_the_top_which_overrides_the_command_line():
    text = "bound = 2\ntimeout = 2\nvectors = 'P'\n" + CHECK + "bound = 3\nnonempty = false\n"
    found = entries(text + CHECK + "query = 'subset'", bound=1, timeout=1, memory=1, nonempty=True)
    assert [
        (o.bound, o.timeout, o.memory, o.nonempty, o.vectors) for o in (e.options for e in found)
    ] == [(3, 2, 1, False, (("P", "P"),)), (2, 2, 1, True, None)]


def test_a_count_of_errors_inherits_the_question_and_no_certificate():
    text = (
        "greedy = true\nmax_length = 3\ncertificate = 'c'\n" + CHECK + "query = 'errors'\nseed = 4"
    )
    (entry,) = entries(text)
    assert (entry.options.greedy, entry.outputs, entry.error_limit.seed) == (True, [], 4)


def test_inherited_vectors_do_not_weaken_a_compile_check():
    found = entries("vectors = 'P'\n" + COMPILE + COMPILE + "vectors = 'Q'")
    assert [entry.options.vectors for entry in found] == [None, (("Q", "Q"),)]


@pytest.mark.parametrize(
    ("text", "junit", "said"),
    [
        (CHECK, "starfree.toml", "is an input"),
        (CHECK, "./b.fo", "is an input"),
        (CHECK, "link", "is an input"),
        (CHECK + "assume = 'c.fo'", "c.fo", "is an input"),
        (CHECK + "[[check]]\nleft = 'c.fo'\nquery = 'empty'\nemit = 'link'", None, "is an input"),
        ("emit = 'q.cnf'\n" + CHECK * 2, None, "more than once"),
        (CHECK + "emit = 'q.cnf'", "q.cnf", "more than once"),
    ],
)
def test_an_output_replaces_no_input_and_no_other_output(text, junit, said):
    touch("a.fo")
    Path("link").symlink_to("a.fo")
    assert said in str(refusal(require_safe_outputs, "starfree.toml", entries(text), junit))


def test_a_pattern_matches_the_folders_of_models():
    touch("m/gpt/config.json", "m/gpt/model.safetensors", "m/notes/config.json")
    touch("m/pickled/config.json", "m/pickled/pytorch_model.bin")  # an error, and not skipped
    found = entries('[[check]]\nleft = "m/*"\nquery = "empty"')
    assert [entry.name for entry in found] == ["empty m/gpt", "empty m/pickled"]
