"""Automata as other tools write them: NFAs in JSON, AT&T's text format, and HOA."""

import json

import pytest
from helpers import command, each_engine, needs, parsed, refusal, seeded, short_texts, tool

import starfree
from starfree.core.words import Signature
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_dfas


def random_nfa(rng):
    states = [f"q{k}" for k in range(rng.randint(1, 6))]
    rows = {
        state: {
            symbol: rng.sample(states, rng.randint(0, min(2, len(states))))
            for symbol in rng.sample(["a", "b", ""], rng.randint(0, 3))
        }
        for state in states
    }
    return {
        "states": states,
        "input_symbols": ["a", "b"],
        "transitions": rows,
        "initial_state": rng.choice(states),
        "final_states": [state for state in states if rng.random() < 0.4],
    }


def has_path(nfa, word):
    """By a search of the pairs of a state and a position."""
    todo = [(nfa["initial_state"], 0)]
    for state, read in todo:
        steps = [("", read)] + [(symbol, read + 1) for symbol in word[read : read + 1]]
        pairs = {(to, k) for s, k in steps for to in nfa["transitions"][state].get(s, ())}
        todo += pairs.difference(todo)
    return any((state, len(word)) in todo for state in nfa["final_states"])


def as_att(nfa):
    lines = [f"{nfa['initial_state'][1:]}\tInfinity"]
    for state, row in nfa["transitions"].items():
        arcs = ((to, symbol or "<eps>") for symbol in row for to in row[symbol])
        lines += [f"{state[1:]}\t{to[1:]}\t{label}\t{label}" for to, label in arcs]
    return "\n".join(lines + [state[1:] for state in nfa["final_states"]])


@seeded(40)
def test_an_nfa_accepts_by_its_paths(rng):
    nfa, words = random_nfa(rng), short_texts("ab", 5)
    spec, att = starfree.parse(json.dumps(nfa), "dfa"), starfree.parse(as_att(nfa), "dfa")
    table = starfree.convert(spec, "dfa")
    for form in (spec, parsed(spec), att, table):
        assert [form.accepts(word) for word in words] == [has_path(nfa, word) for word in words]
    assert starfree.equivalent(att, table, engine="automaton")
    assert starfree.equivalent(parsed(att), att, engine="automaton")
    ours, theirs = to_dfas([spec, table], Signature(("a", "b"), ()), Budget(), backward=True)
    ours, theirs = (dfa.with_empty_word(False, Budget()) for dfa in (ours, theirs))
    assert ours.automaton.product(theirs.automaton, (0, 1, 1, 0), lambda _: None).parts()[2] == [0]


def window(size):
    """The words whose symbol that far from the end is a."""
    steps = (f"{k} {k + 1} {symbol}" for k in range(1, size) for symbol in "ab")
    return "\n".join(["dfa:0 0 a", "0 0 b", "0 1 a", *steps, str(size)])


@each_engine
def test_every_engine_takes_an_nfa(engine):
    assert str(starfree.equivalent(window(3), "re:.*a.a", **engine).counterexample) == "aab"


def test_an_nfa_is_usable_where_its_dfa_is_out_of_reach():
    assert starfree.run(window(60), "a" + "b" * 59).accepted
    assert starfree.equivalent(window(40), "re:.*a.{39}", memory=300)


ACCEPTORS = {
    "two labels": "0\t1\ta\ta\n1\t1\tb\tb\n1\n",
    "one label": "0 1 a\n1 1 b\n1",
    "the first line starts": "7 3 a a\n3 3 b b\n3\n",
    "free weights": "0 1 a a 0.000000\n1 1 b b 0.000000\n1 0.000000\n",
    "a weight after one label": "0 1 a\n1 1 b 0\n1 0 a Infinity\n1 0\n0 Infinity",
    "empty steps": "0 2 <EPS> <EPS>\n2 3 a a\n3 1 @0@ @0@\n1 1 b b\n1",
    "typeset spaces": "0\xa01\xa0a\n1 1\xa0b\n1\xa0\n",
    "blank lines and comments": "\n# mine\n0 1 a\r\n\r\n  1 1 b  \n1\n\n",
}


@pytest.mark.parametrize("text", ACCEPTORS.values(), ids=ACCEPTORS)
def test_forms_of_an_acceptor(text, tmp_path):
    (tmp_path / "x.att").write_text(text)
    assert starfree.equivalent(tmp_path / "x.att", "re:ab*")


def test_an_acceptor_rejects_the_symbols_that_it_lacks():
    assert str(starfree.equivalent("dfa:0 0 a\n0", "re:(a|b)*").counterexample) == "b"
    assert starfree.equivalent("dfa:0", "re:a{0}")
    assert starfree.parse("1\t0\t \t \n0", "dfa").accepts([" "])


@pytest.mark.parametrize(
    "label", ["\xa0", "\u2028", "\f", "\x1f", "\x85", "a\u3000b", "Ε", "A", "−"]
)
@pytest.mark.parametrize("arc", ["1\t0\t{0}\t{0}", "1 0 {0}"])
def test_a_label_is_taken_as_it_stands(arc, label):
    spec = starfree.parse(f"{arc.format(label)}\n0\n", "dfa")
    assert (spec.alphabet, spec.accepts([label]), spec.accepts("")) == ((label,), True, False)


def test_an_empty_acceptor_has_no_word(tmp_path):
    (tmp_path / "x.att").touch()
    result = starfree.empty(tmp_path / "x.att", alphabet="a")
    assert (result.verdict, "no state" in result.notes[0]) == ("proved", True)


def test_the_label_0_is_never_taken_silently():
    numbered = starfree.equivalent("dfa:0 1 0 0\n1 2 1 1\n2 2 2 2\n2", "re:12*")
    assert numbered
    assert "empty step" in numbered.notes[0]
    assert "--alphabet" in refusal(starfree.empty, "dfa:0 1 0\n1 1 1\n1").hint
    assert starfree.equivalent("dfa:0 1 0\n1 1 1\n1", "re:01*", alphabet="0,1")
    assert starfree.equivalent("dfa:0 1 0\n1 2 <eps>\n2 2 1\n2", "re:01*")


WRITTEN = [
    "re:(ab|c)*",
    "re:alphabet a\naa+",
    "ltl:G(p -> X[!] (q U r)) & F(p ^ q ^ r ^ s)",
    "ltl:alphabet a b c\nprops p a\nG(Q_a -> X[!] (p | b | a))",
    'fo:alphabet a Q_a Q_p "\\n" "\\\\u000a" "\\""\nprops a p\n∃x. Q_a(x) & p(x) | Q_"\\n"(x)',
    "fo:exists x. x % 3 = 2 & last(x)",
]


@pytest.mark.parametrize("given", WRITTEN)
def test_the_hoa_that_is_written_is_read_back(given):
    kind, _, text = given.partition(":")
    source, read = starfree.parse(text, kind), starfree.parse(starfree.convert(given, "hoa"), "dfa")
    assert (read.alphabet, read.props) == (source.alphabet, source.props)
    for form in (read, parsed(read)):
        assert starfree.equivalent(form, source, engine="automaton")
    word = starfree.empty(source).counterexample
    assert read.accepts(word)


@needs("autfilt")
@pytest.mark.parametrize("given", WRITTEN[:4])
def test_hoa_that_spot_has_printed_again(given):
    printed = tool("autfilt", input=starfree.convert(given, "hoa")).stdout
    assert starfree.equivalent(f"dfa:{printed}", given)


def test_the_command_reads_the_hoa_file_that_it_wrote(tmp_path):
    path = tmp_path / "out.hoa"
    assert command("convert", "re:(ab)*", "--to", "hoa", "-o", path).returncode == 0
    assert starfree.equivalent(path, "re:(ab)*")
    assert starfree.convert(path, "ltl", verify=True).kind == "ltl"


def hoa(old, new):
    return starfree.convert("re:(ab)*", "hoa").replace(old, new, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("--BODY--", '/* a /* "nested */ comment */ --BODY--'),
        ("HOA:", "/* first */ HOA:"),
        ("finite words", "finite\xa0words"),
        ("Start: 0", 'tool: "/*"\nStart:\xa00'),
    ],
)
def test_forms_of_hoa(old, new):
    assert starfree.equivalent(f"dfa:{hoa(old, new)}", "re:(ab)*")


@needs("ltlf2dfa")
@pytest.mark.parametrize("formula", ["F p", "G p", "X p", "p & X 0", "p U (q & X[!] !p)", "0"])
def test_the_marks_on_edges_of_ltlf2dfa(formula):
    written = "dfa:" + tool("ltlf2dfa", "-f", formula).stdout
    assert starfree.equivalent(written, f"ltl:{formula}", dialect="spot")
    assert "--dialect spot" in refusal(starfree.empty, written).hint


def test_marks_on_states_are_not_taken_for_those_of_ltlf2dfa():
    buchi = hoa("finite words", "GFa")
    assert "marks edges" in refusal(starfree.parse, buchi, "dfa", dialect="spot").message


def nfa(**changes):
    fields = {"states": [0], "input_symbols": ["a"], "initial_state": 0, "final_states": []}
    return json.dumps(fields | {"transitions": {}} | changes, indent=0)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (lambda: "0 1 a b", 1, "transducer"),
        (lambda: "0 1 a 1", 1, "--acceptor"),
        (lambda: "0 1 \xa0 a", 1, "transducer"),
        (lambda: "0 1 é\n0 2 e\u0301", 2, "other code points"),
        (lambda: hoa("Start: 0", "/* /* */ Start: 0"), 4, "never closed"),
        (lambda: "0 1 a a\n1 0.5", 2, "weighted"),
        (lambda: "0 1 a\n0 1 b b", 2, "expected a weight"),
        (lambda: "0 1 a\nfinal 1", 2, "a state is a number"),
        (lambda: "0 1 a\n1\n--\n0", 3, "one automaton"),
        (lambda: "0 1 a a 0 0", 1, "too many fields"),
        (lambda: "0 0 @_IDENTITY_SYMBOL_@", 1, "wildcard"),
        (lambda: "0 0 BOS", 1, "no markers"),
        (lambda: hoa("finite words", "GFa"), 1, "infinite words"),
        (lambda: hoa("Inf(0)", "Fin(0)"), 8, "acceptance"),
        (lambda: hoa("Start: 0", "Start: 0\nStart: 1"), 5, "only one"),
        (lambda: hoa("Start: 0", "Start: 0 & 1"), 4, "alternating"),
        (lambda: hoa("Start: 0", ""), 1, "Start: is missing"),
        (lambda: hoa("AP: 2", "AP: 3"), 5, "a count"),
        (lambda: hoa('"b"', '"a"'), 5, "listed twice"),
        (lambda: hoa("& 0] 1", "& 0] 1 {0}"), 12, "marks on edges"),
        (lambda: hoa("@one & 0]", "@one & 2]"), 12, "lists 2 names"),
        (lambda: hoa("@one (", "@one !("), None, "one symbol"),
        (lambda: hoa("State: 1", "State: 0"), 14, "listed twice"),
        (lambda: nfa(transitions={"0": {"a": [0, 1]}}), 14, "1 is not in `states`"),
        (lambda: nfa(transitions={"0": {"eps": [0]}}), 12, 'written ""'),
        (lambda: nfa(initial_state=[0]), 8, "add one initial state"),
        (lambda: nfa(stack_symbols=[]), 11, "pushdown"),
    ],
)
def test_faults_are_located(text, line, said):
    error = refusal(starfree.parse, text(), "dfa")
    assert (error.line, said in str(error)) == (line, True), str(error)


@pytest.mark.parametrize(
    ("extension", "name"),
    {"decl": "Declare", "jff": "JFLAP", "mona": "MONA", "RASP": " RASP"}.items(),
)
def test_other_formats_are_refused_by_name(extension, name):
    error = refusal(starfree.load, f"mine.{extension}")
    assert name in error.message
    assert error.hint
