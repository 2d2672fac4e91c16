"""The parsers' tables: computed by whichever lark is installed, stored, and read again."""

import shutil
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLES, refusal

import starfree
from starfree.languages.syntax import grammar, tables

GRAMMARS = sorted(Path(starfree.__file__).parent.glob("languages/*/*.lark"))
GRAMMARS = [path for path in GRAMMARS if path.stem != "boolean"]


@pytest.mark.parametrize("path", GRAMMARS, ids=lambda path: path.stem)
def test_stored_tables_are_read_without_lark(path, tmp_path, monkeypatch):
    copy = Path(shutil.copy(path, tmp_path))
    tables.store_tables(copy)
    monkeypatch.setitem(sys.modules, "lark", None)
    stored = tables.tables_of(copy)
    shifts = {action for row in stored.actions for action in row.values() if action >= 0}
    assert shifts == set(range(len(stored.actions))) - {stored.start}
    assert all(isinstance(rule, tables.Rule) for rule in stored.rules)


def test_tables_of_an_edited_grammar_are_not_used(tmp_path):
    path = tmp_path / "toy.lark"
    path.write_text("start: OLD")
    tables.store_tables(path)
    path.write_text("start: NEW")
    assert tables.tables_of(path).terminals == ["NEW"]


def test_the_readers_work_with_the_tables_of_this_lark(tmp_path, monkeypatch):
    def fresh(self):
        copy = Path(shutil.copy(self._path, tmp_path))
        tables.store_tables(copy)
        return tables.tables_of(copy)

    monkeypatch.setattr(grammar.Grammar, "_tables", property(fresh))
    program = starfree.load(EXAMPLES / "dyck2.brasp")
    for kind in ("brasp", "fo", "ltl", "re"):
        assert starfree.equivalent(f"{kind}:{starfree.convert(program, kind)}", program)
    # The parser shifts where it could also reduce, so a quantifier's body runs on to the right.
    assert starfree.parse("exists x. false | Q_a(x)", "fo").accepts("a")
    assert "expected a formula" in refusal(starfree.parse, "true &", "fo").message
