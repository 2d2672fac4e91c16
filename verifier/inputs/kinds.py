"""The kinds of input, and which file name stands for which.

The reader of a kind that is text is `read` in `starfree.languages.KIND.reader`.
"""

from __future__ import annotations

from starfree.core.errors import InputError

KINDS = {  # each can be converted to the others
    "brasp": (".brasp",),
    "fo": (".fo",),
    "ltl": (".ltl", ".ltlf", ".pltl"),
    "re": (".re",),
    "dfa": (".json", ".att", ".hoa"),
    "transformer": (".safetensors",),
}
INPUT_KINDS = KINDS | {"crasp": (".crasp",), "onnx": (".onnx",)}
BINARY_KINDS = ("transformer", "onnx")
INPUT_FORMS = "an input is a file ({}), a model's folder on this machine, or KIND:TEXT ({})".format(
    ", ".join(end for ends in INPUT_KINDS.values() for end in ends),
    ", ".join(kind for kind in INPUT_KINDS if kind not in BINARY_KINDS),
)
_PICKLES = (".pt", ".pth", ".bin", ".pkl", ".pickle", ".ckpt")
_UNSUPPORTED = {  # a format's name, and the nearest way in
    ".decl": ("a Declare model", "write each constraint in LTL, and join them with & in a .ltl"),
    ".jff": ("a JFLAP file", "write the automaton as .json or .att, or its expression as .re"),
    ".mona": ("a MONA program", "write a first-order formula as .fo, or MONA's DFA as .json"),
    ".rasp": ("a RASP program", "write it as .brasp, whose vectors may be categorical"),
    ".fst": ("OpenFst's binary format", "`fstprint` writes it as text, for a .att file"),
    ".tlsf": ("a TLSF specification", "`syfco -f ltlxba` writes it as LTL, for a .ltl file"),
    ".dot": ("a Graphviz drawing", "write the automaton as .json, .att or .hoa"),
}


def kind_of(name: str) -> str | None:
    return next((kind for kind, ends in INPUT_KINDS.items() if name.lower().endswith(ends)), None)


def require_kind(name: str) -> str:
    """The kind of a file, or an error that says why it has none."""
    kind = kind_of(name)
    if kind is None and name.lower().endswith(_PICKLES):
        hint = "starfree.weights.build and starfree.torch write .safetensors files"
        raise InputError("a file of this name is a pickle, and is never opened", hint, name)
    for extension, (form, hint) in _UNSUPPORTED.items():
        if name.lower().endswith(extension):
            raise InputError(f"this is {form}, which starfree does not read", hint, name)
    if kind is None:
        raise InputError("cannot tell what kind of input this is", INPUT_FORMS, name[:200] or '""')
    return kind


def require_extension(name: str, kind: str) -> None:
    """Refuse a file name under which the content would later be read as another kind."""
    if (named := kind_of(name)) not in (None, "dfa" if kind == "hoa" else kind):
        raise InputError(f"this name is for a {named} file, and the content is {kind}", path=name)
