"""The compiled shortcut for plain lines makes what the grammar makes, and words no error."""

import families
from helpers import seeded

import starfree
from starfree.languages.brasp import reader

PIECES = [
    *"()[]!&|^:,=01#\t\n ij_?'<-é", "&&", "<->", "->", " # c", "Q_", "Q_a(i)", "p(j)", "token(i)",
    "leftmost [", "V0(j)", "Q_EOS(i)\n", "Q_a(i) := 1\n", "\nQ_a(i)\n", "not", "(i)", "1(i)",
]  # fmt: skip


def outcome(text):
    try:
        program = starfree.parse(text, "brasp")
    except starfree.InputError as error:
        return str(error)
    return program.terms.nodes, program.operations, program.vocabulary.mentions, program.eos


@seeded(12)
def test_the_shortcut_changes_nothing(rng, monkeypatch):
    ending = "Z(i) := leftmost [i<=j, p(i) <-> p(j)] Q_a(j) -> !p(i) ^ 1 : 0  # last"
    plain = f"props p\n{families.refactored(3, rng.randrange(1000)).right}\n{ending}"
    texts = [plain]
    for _ in range(40):
        at = rng.randrange(len(plain) + 1)
        texts.append(plain[:at] + rng.choice([*PIECES, ""]) + plain[at + rng.randint(0, 2) :])
    shortcut, offsets = reader.read_plain, []

    def watched(*arguments):
        offsets.append(shortcut(*arguments))
        return offsets[-1]

    monkeypatch.setattr(reader, "read_plain", watched)
    quick = list(map(outcome, texts))
    assert offsets[0] == len(plain)
    monkeypatch.setattr(reader, "read_plain", lambda *_: 0)
    assert quick == list(map(outcome, texts))
