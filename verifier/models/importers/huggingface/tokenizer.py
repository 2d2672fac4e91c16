"""The names of a folder's token ids: from `--tokens` or `tokenizer.json`, with `config.json`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import BOS_AND_EOS, MARKERS, checked, is_unused_token, unused_token
from starfree.core.options import UNUSED_TOKEN, Options
from starfree.models.importers.folder import CONFIG, TOKENIZER, json_object
from starfree.models.reading import TokenNames

_NAME_THEM = "name each id in order, as in --tokens a,b,BOS,-,EOS, with - for one that is unused"


class SpecialIds(NamedTuple):
    """The ids that have a role. Several may be EOS, and one id may have several roles."""

    bos: int | None
    eos: tuple[int, ...]
    pad: int | None


class Tokenizer(NamedTuple):
    """What a `tokenizer.json` says about ids."""

    texts: Mapping[int, str]  # of the ids that are not special
    before: Sequence[int]  # the ids that it puts before a text
    after: Sequence[int]


def read_tokenizer(content: bytes) -> Tokenizer:
    given = json_object(content)
    try:
        vocabulary, added = given["model"]["vocab"], given.get("added_tokens") or []
        if isinstance(vocabulary, list):  # a unigram model has pairs of a text and a score
            vocabulary = {text: k for k, (text, _) in enumerate(vocabulary)}
        texts = {int(k): str(text) for text, k in vocabulary.items()}
        texts |= {int(token["id"]): str(token["content"]) for token in added}
        special = {token["id"] for token in added if token.get("special")}
        pieces = list(_template(given.get("post_processor") or {})) or [None]
        place = pieces.index(None)
        before, after = ([int(str(k)) for k in p] for p in (pieces[:place], pieces[place + 1 :]))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise InputError("this is not a tokenizer as the tokenizers library saves it") from None
    return Tokenizer({k: text for k, text in texts.items() if k not in special}, before, after)


def _template(processor: Mapping[str, Any]) -> Iterator[int | None]:
    """The ids that a post-processor makes of one text, with None for the text's own."""
    for part in processor.get("processors", ()):
        yield from _template(part)
    if "cls" in processor:
        yield from (processor["cls"][1], None, processor["sep"][1])
    for piece in processor.get("single", ()):
        name = piece.get("SpecialToken", {}).get("id")
        yield from [None] if name is None else processor["special_tokens"][name]["ids"]


def with_template(special: SpecialIds, tokenizer: Tokenizer) -> SpecialIds:
    """BERT's [CLS] and [SEP] are known only to its tokenizer, which puts them around a text."""
    for role, put, configured in (
        ("BOS", tokenizer.before, () if special.bos is None else (special.bos,)),
        ("EOS", tokenizer.after, special.eos),
    ):
        if len(put) > 1 or (put and configured and put[0] not in configured):
            message = f"this adds the ids {put} to a text, and {CONFIG} has {role} = {configured}"
            raise InputError(message, f"a word gets at most one {role}; make the two files agree")
    bos = tokenizer.before[0] if tokenizer.before else special.bos
    return SpecialIds(bos, tuple(tokenizer.after) or special.eos, special.pad)


def token_names(
    count: int, special: SpecialIds, tokenizer: Tokenizer | None, options: Options, generates: bool
) -> TokenNames:
    """`generates` says that the model has an output for each token, and so produces its EOS."""
    if options.tokens is None and tokenizer is not None:
        return _from_tokenizer(count, special, tokenizer, options.alphabet)
    given = list(options.tokens or ())
    if len(given) != count:
        lacks = f"--tokens names {len(given)}" if given else f"no {TOKENIZER} to name them"
        raise InputError(f"this model has {count} token ids, and {lacks}", _NAME_THEM)
    if generates and special.eos == (special.bos,) and given[special.eos[0]] == UNUSED_TOKEN:
        given[special.eos[0]] = "EOS"  # the dash only says that no BOS is put before the word
    has_eos = any(given[k] in ("EOS", BOS_AND_EOS) for k in special.eos)
    for k in (k for k in (special.bos, *special.eos, special.pad) if k is not None):
        roles = _roles(k, special)
        allowed = [UNUSED_TOKEN, *roles, *[BOS_AND_EOS] * (len(roles) == 2)]
        if generates and "EOS" in roles and not has_eos:
            allowed = [name for name in allowed if "EOS" in name]
        if given[k] not in allowed:
            role = " and ".join(roles) or "padding"
            message = f"--tokens names id {k} {given[k]}, and {CONFIG} makes it {role}"
            raise InputError(message, f"name it {' or '.join(reversed(allowed))}")
    return TokenNames.of(given)


def _roles(k: int, special: SpecialIds) -> list[str]:
    return ["BOS"] * (k == special.bos) + ["EOS"] * (k in special.eos)


def _from_tokenizer(
    count: int, special: SpecialIds, tokenizer: Tokenizer, alphabet: Sequence[str] | None
) -> TokenNames:
    if len(special.eos) > 1:
        raise InputError(f"{CONFIG} has several EOS ids: {list(special.eos)}", _NAME_THEM)
    texts = {k: checked(t) for k, t in tokenizer.texts.items() if t and 0 <= k < count}
    texts = {k: text for k, text in texts.items() if k != special.pad and not _roles(k, special)}
    if len(texts) > input_limits.SYMBOLS and alphabet:
        wanted = set(alphabet)
        texts = {k: text for k, text in texts.items() if text in wanted}
    elif len(texts) > input_limits.SYMBOLS:
        message = f"it has {len(texts):,} symbols, and the limit is {input_limits.SYMBOLS:,}"
        raise InputError(message, "name those that words consist of with --alphabet")
    seen = {*MARKERS, BOS_AND_EOS}
    for k, text in texts.items():
        if text in seen or is_unused_token(text):
            raise InputError(f"{TOKENIZER} calls id {k} {text}, a name that is taken", _NAME_THEM)
        seen.add(text)
    if not texts:
        raise InputError(f"{TOKENIZER} names none of the symbols", _NAME_THEM)
    names = (texts.get(k) or "+".join(_roles(k, special)) or unused_token(k) for k in range(count))
    return TokenNames(tuple(names))
