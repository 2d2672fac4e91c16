"""What a newcomer gives in place of an input gets a message that says what to do."""

import pytest
from helpers import EXAMPLES, refusal

import starfree


@pytest.mark.parametrize(
    ("given", "message", "hint"),
    [
        (f"{EXAMPLES}/lm_dyk2", "no such file or folder", "did you mean lm_dyck2?"),
        (f"{EXAMPLES}/lm_dyk2/", "no such file or folder", "did you mean lm_dyck2?"),
        ("openai-community/gpt2", "no such file or folder", "a model's folder on this machine"),
        ("G(req -> F ack)", "no such file or folder", "KIND:TEXT"),
        ("draft.txt", "cannot tell what kind", ".brasp"),
        (len, "expected an input or a path", "starfree.blackbox"),
    ],
)
def test_what_is_no_input_gets_a_hint(given, message, hint):
    error = refusal(starfree.empty, given)
    assert message in error.message
    assert hint in error.hint


def test_load_sends_a_text_to_parse():
    assert 'starfree.parse(text, "re")' in refusal(starfree.load, "re:a*").hint


def test_a_language_model_that_is_asked_to_accept_words_gets_the_usual_question():
    def notes(model, language, **options):
        result = starfree.equivalent(model, language, max_length=2, jobs=1, **options)
        assert result.verdict == "refuted"
        return " ".join(result.notes)

    assert "--greedy" in notes(EXAMPLES / "lm_dyck2", "re:a", engine="evaluation")
    assert "--greedy" not in notes(EXAMPLES / "lm_dyck2", "re:b", engine="evaluation", greedy=True)
    assert "--greedy" not in notes(EXAMPLES / "dyck2.safetensors", "re:l")
