"""A result says which inputs it is about, and what narrows its claim."""

from hashlib import sha256

from helpers import EXAMPLES

import starfree

PROGRAM, WEIGHTS = EXAMPLES / "dyck2.brasp", EXAMPLES / "dyck2.safetensors"


def digest(path):
    return sha256(path.read_bytes()).hexdigest()


def headline(result):
    return str(result).splitlines()[0]


def test_a_file_has_the_same_digest_by_path_and_when_loaded():
    result = starfree.equivalent(PROGRAM, starfree.load(PROGRAM))
    record = {"name": str(PROGRAM), "kind": "brasp", "sha256": digest(PROGRAM)}
    assert result.to_json()["inputs"] == [record, record]


def test_a_converted_input_has_the_digest_of_its_saved_file(tmp_path):
    formula = starfree.convert(starfree.load(PROGRAM), "fo")
    starfree.save(formula, tmp_path / "saved.fo")
    (record,) = starfree.empty(formula).inputs
    assert (record.kind, record.sha256) == ("fo", digest(tmp_path / "saved.fo"))


def test_a_plain_check_has_none_of_the_fields_that_narrow_a_claim():
    fields = starfree.equivalent(PROGRAM, PROGRAM).to_json()
    assert {"assume", "vectors", "next_symbols", "semantics"}.isdisjoint(fields)


def test_an_assumption_is_in_the_json_and_in_the_first_line():
    result = starfree.equivalent("re:(l|r)*", PROGRAM, assume=EXAMPLES / "dyck2.re")
    assert result.to_json()["assume"]["sha256"] == digest(EXAMPLES / "dyck2.re")
    assert headline(result).endswith(f"among the words that {EXAMPLES / 'dyck2.re'} accepts")


def test_an_assumption_is_not_called_by_the_name_of_a_side():
    result = starfree.subset("re:(a|b)*", "re:a*", assume="re:a*")
    assert headline(result).endswith("among the words that the assumption accepts")


def test_compared_vectors_are_in_the_json():
    result = starfree.equivalent(PROGRAM, PROGRAM, vectors="Open2")
    assert result.to_json()["vectors"] == [["Open2", "Open2"]]


def test_the_semantics_of_a_model_is_in_the_first_line_of_a_proof():
    result = starfree.equivalent(WEIGHTS, PROGRAM)
    assert result.to_json()["semantics"] == "hard attention, exact arithmetic"
    assert headline(result).endswith("for every length (hard attention, exact arithmetic)")
