"""Files as people save, paste and type them give what clean ones do, or a message that says why."""

import json
from itertools import product
from unicodedata import normalize

import pytest
from helpers import command, refusal

import starfree
from starfree.gate.document import Document

CLEAN = {
    "brasp": 'alphabet é "b c"\nat first\nP\'(i) := leftmost [i<j, true] Q_"b c"(j) : false\n'
    "Y(i) := Q_é(i) -> P'(i) # it's \"so\"\n",
    "fo": 'alphabet é "b c"\nforall x. Q_é(x) -> exists y. x < y & Q_"b c"(y) & true\n',
    "ltl": 'alphabet é "b c"\nat first\nG(é -> F "b c") & true\n',
    "re": 'alphabet é "b c"\n(é "b c")*\n',
    "json": json.dumps(
        {
            "states": ["s"],
            "input_symbols": ["é", "b c"],
            "transitions": {"s": {"é": "s"}},
            "initial_state": "s",
            "final_states": ["s"],
        },
        ensure_ascii=False,
        indent=1,
    ),
}


def outside_quotes(old, new):
    return lambda text: '"'.join(
        part if k % 2 else part.replace(old, new) for k, part in enumerate(text.split('"'))
    )


def curly(text):
    parts = text.replace("'", "’").split('"')
    return "".join(part + "“”"[k % 2] for k, part in enumerate(parts))[:-1]


def capitals(text):
    for word in ("leftmost", "exists", "first", "alphabet"):
        text = text.replace(word, word.title())
    return text.replace("true", "TRUE").replace("forall", "FORALL")


HABITS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs": outside_quotes(" ", "\t"),
    "no-break spaces": outside_quotes(" ", "\xa0"),
    "curly quotes": curly,
    "typeset signs": lambda text: text.replace("->", "−>").replace("*", "∗"),
    "decomposed accents": lambda text: normalize("NFD", text),
    "capitals": capitals,
    "commas": lambda text: text.replace('alphabet é "b c"', 'alphabet é, "b c",'),
    "no last line break": str.rstrip,
}


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("extension", "habit"), [pair for pair in product(CLEAN, HABITS) if pair != ("re", "capitals")]
)
def test_an_input_as_it_was_saved(tmp_path, extension, habit):
    text = CLEAN[extension]
    clean = starfree.load(saved(tmp_path / f"clean.{extension}", text))
    copy = starfree.load(saved(tmp_path / f"my copy.{extension.upper()}", HABITS[habit](text)))
    assert str(copy) == str(clean)


@pytest.mark.parametrize("habit", list(HABITS)[:7])
def test_a_manifest_as_it_was_saved(tmp_path, habit):
    text = '[[check]] # one\nname = "é b"\nleft = "fo:exists x. Q_a(x)"\n'
    document = Document(str(saved(tmp_path / "my gate.TOML", HABITS[habit](text))))
    assert document.table == {"check": [{"name": "é b", "left": "fo:exists x. Q_a(x)"}]}


def test_curly_quotes_that_are_symbols_stay_symbols():
    marks = "Y(i) := Q_“(i) | Q_”(i) | Q_−(i)"
    assert starfree.parse(marks, "brasp").alphabet == ("“", "”", "−")
    assert starfree.parse(marks + " | Q_“it’s”(i)", "brasp").alphabet == ("it’s", "“", "”", "−")
    assert starfree.run(f"brasp:{marks}", "“a”").word.symbols == ("“", "a", "”")


def test_curly_quotes_in_a_word_and_in_an_option():
    run = starfree.run("fo:true", "“b c” a", alphabet="a,“b c”")
    assert run.word.symbols == ("b c", "a")


def test_capitals_are_lowered_only_in_keywords():
    spec = starfree.parse("Alphabet Exists b\ndef Forall := true;\nForall and Exists x. true", "fo")
    assert spec.alphabet == ("Exists", "b")
    assert starfree.parse("Output U “b”\n| Props\n& Props", "ltl").props == ("Output", "Props", "b")
    program = starfree.parse("Leftmost(i) := Leftmost [1, 1] Q_a(j) : 0", "brasp")
    assert list(starfree.run(program, "a").trace) == ["Leftmost"]
    assert starfree.parse("a = symbol a\ny = Rightmost(const true, a@j)", "brasp").accepts("aa")


def test_a_header_in_capitals_is_an_expression_with_a_note():
    assert "the header is `alphabet`" in starfree.info("re:Alphabet a b\nab").notes[0]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("fo:exists x. ﬁrst(x)", "type it again as first"),
        ("fo:exists x.\u200b true", "invisible character U+200B"),
        ("re:a\xadb", "invisible character U+00AD"),
        ("ltl:```ltl\nG a\n```", "Markdown fence"),
        ("ltl:\x1b[1mG a", "colour codes"),
        ("fo:true AND true", "`and`, in lower case"),
        ("brasp:Y(i) := NOT Q_a(i)", "`not`, in lower case"),
        ("brasp:alphabet {a, b}\nY(i) := 1", "need no brackets"),
        ("fo:exists x. Q_“a b”(x) & y < x", "y is free"),
        ('dfa:{"states": ["a",]}', "a comma only between"),
        ("dfa:// mine\n{}", "no comments"),
        ("dfa:{'states': []}", "double quotes"),
        ("dfa:", "empty"),
    ],
)
def test_the_message_names_the_cause(given, said):
    assert said in str(refusal(starfree.info, given))


def test_the_command_takes_a_pasted_file_from_standard_input():
    done = command("run", "fo:-", "“b c”", input=curly(CLEAN["fo"]))
    assert done.returncode == 0
