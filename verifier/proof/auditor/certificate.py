"""The fields of a certificate. docs/certificates.md says what they mean."""

from __future__ import annotations

from typing import Any, TypeAlias

from starfree.proof.auditor.diagrams import Dfa, Nodes

FORMAT = "starfree certificate"

Lemma: TypeAlias = tuple[str, list[list[int]]]  # where its proof starts, and its cubes
StoredDfa: TypeAlias = dict[str, list[int]]

# A *shape* is a type; a set of choices; a list of one shape, for any number of items; a tuple of
# shapes, for so many; or a dict of shapes, in which a key that ends in `?` may be left out.
_NAMES = {"alphabet?": [str], "props?": [str], "tokens?": [str]}
_READING = {**_NAMES, "at?": str, "next?": str, "dialect?": str, "read?": str, "append_eos?": bool}
_INPUT = {"kind": str, "loaded?": _READING}
_DFA = {"nodes": [int], "roots": [int], "accepting": [int]}
_LEMMAS = [({"here", "left", "right"}, [[int]])]
_CHAIN = [(int, _DFA)]
_SHAPE = {
    "format": {FORMAT},
    "version": {1, 2},
    "writer?": str,
    "query": {"equiv", "subset", "empty"},
    "inputs": [{**_INPUT, "name": str, "sha256": str}],
    "assume?": {**_INPUT, "text?": str, "base64?": str},
    "options": {**_READING, "nonempty?": bool, "max_length?": int, "vectors?": [(str, str)]},
    "lenient?": bool,
    "shortcuts?": [{"score": int, "exclusions?": _LEMMAS, "anchor?": bool, "key?": [int]}],
    "method": {"lemmas", "bounded", "automata"},
    "tracks?": [int],
    "automata?": [_DFA],
    "first_node?": int,
    "nodes?": [({"and", "before", "after"}, int, int)],
    "lemmas?": _LEMMAS,
    "backward?": bool,
    "kept?": [int],
    "chains?": (_CHAIN, _CHAIN, _CHAIN),
}
_TYPES = {int: "a whole number", str: "a string", bool: "true or false"}


class Refused(Exception):
    """The certificate is well formed, and does not prove its claim of these inputs."""


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Refused(otherwise)


def flaw_in(value: Any, shape: Any = _SHAPE) -> str | None:
    """The way to the first part of the value that lacks its shape, and what it should be."""
    if isinstance(shape, type):
        return None if type(value) is shape else f" must be {_TYPES[shape]}"
    if isinstance(shape, set):
        fits = type(value) in (str, int) and value in shape
        return None if fits else f" must be one of {', '.join(sorted(map(str, shape)))}"
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return " must be an object"
        known = {key.removesuffix("?"): each for key, each in shape.items()}
        if odd := {key for key in shape if key[-1] != "?"} - set(value):
            return f" lacks the field {min(odd)}"
        if odd := set(value) - set(known):
            return f" has the unknown field {min(odd):.40}"
        return next((f".{k}{flaw}" for k in value if (flaw := flaw_in(value[k], known[k]))), None)
    if not isinstance(value, list) or (isinstance(shape, tuple) and len(value) != len(shape)):
        return f" must be a list of {len(shape)}" if isinstance(shape, tuple) else " must be a list"
    if shape == [int] and set(map(type, value)) <= {int}:  # most of a file, so it has a quick way
        return None
    flaws = (flaw_in(item, shape[k % len(shape)]) for k, item in enumerate(value))
    return next((f"[{k}]{flaw}" for k, flaw in enumerate(flaws) if flaw), None)


def read_dfa(stored: StoredDfa, tracks: range, name: str) -> Dfa:
    """A complete DFA whose diagrams are ordered, and test only these tracks."""
    cells, roots, nodes = stored["nodes"], stored["roots"], Nodes()
    count, malformed = len(cells) // 3, f"{name} is not a DFA over its tracks"
    require(bool(roots) and len(cells) == 3 * count, malformed)
    for ref in range(count):
        track, low, high = cells[3 * ref : 3 * ref + 3]
        earlier = -len(roots) <= low < ref and -len(roots) <= high < ref
        require(earlier and track in tracks and nodes[low][0] > track < nodes[high][0], malformed)
        nodes[ref] = track, low, high
    require(all(-len(roots) <= root < count for root in roots), malformed)
    accepting = set(stored["accepting"])
    require(accepting <= set(range(len(roots))), malformed)
    return Dfa(nodes, roots, [state in accepting for state in range(len(roots))])
