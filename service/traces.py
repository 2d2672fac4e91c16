"""Words, runs and samples as messages, and back."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.core.words import Word
from starfree.results import (
    Run,
)
from starfree.results.samples import Sample
from starfree.service.requests import legible
from starfree.v1 import verifier_pb2 as pb


def write_letters(word: Word) -> pb.Word:
    letters = zip(word.symbols, word.props, strict=True)
    return pb.Word(letters=[pb.Letter(symbol=symbol, props=props) for symbol, props in letters])


def read_letters(message: pb.Word) -> Word:
    letters = message.letters
    return Word(tuple(at.symbol for at in letters), tuple(tuple(at.props) for at in letters))


def write_trace(run: Run, heads: bool = True) -> pb.Trace:
    top = 1 << (run._bos + len(run.word) + run._eos)
    trace = pb.Trace(
        accepted=run.accepted,
        word=write_letters(run.word),
        bos=run._bos,
        eos=run._eos,
        output=run.output and legible(run.output),
    )
    for name, values in run._vectors.items():
        if isinstance(values, tuple):
            categories = [value for value in values if isinstance(value, str)]
            integers = [str(value) for value in values if isinstance(value, int)]
            trace.vectors.add(name=legible(name), categories=categories, integers=integers)
        else:
            trace.vectors.add(name=legible(name), values=f"{values | top:b}"[:0:-1])
    for name, targets in run.attention.items() if heads else ():
        head = trace.heads.add(
            name=legible(name), attends=[-1 if k is None else k for k in targets]
        )
        head.weights.extend(weight for row in run.weights.get(name, ()) for weight in row)
    for name, logits in run.margins.items():
        trace.margins.add(name=legible(name), logits=logits)
    return trace


def read_trace(message: pb.Trace) -> Run:
    return Run(
        message.accepted,
        read_letters(message.word),
        {vector.name: _read_vector(vector) for vector in message.vectors},
        message.bos,
        message.eos,
        {head.name: [None if k < 0 else k for k in head.attends] for head in message.heads},
        {margin.name: list(margin.logits) for margin in message.margins},
        message.output if message.HasField("output") else None,
        {
            head.name: _rows(head.weights, len(head.attends))
            for head in message.heads
            if head.weights
        },
    )


def _rows(weights: Sequence[float], width: int) -> list[list[float]]:
    return [list(weights[start : start + width]) for start in range(0, len(weights), width)]


def _read_vector(vector: pb.Trace.Vector) -> int | tuple[str | int, ...]:
    return (*vector.categories, *map(int, vector.integers)) or int(vector.values[::-1] or "0", 2)


def write_sample(sample: Sample) -> pb.SampledWord:
    legal = [pb.SampledWord.Legal(symbols=symbols) for symbols in sample.next_symbols or ()]
    return pb.SampledWord(
        word=write_letters(sample),
        accepted=sample.accepted,
        next_symbols=legal,
        horizon=sample.horizon,
    )


def read_sample(message: pb.SampledWord) -> Sample:
    word = read_letters(message.word)
    legal = tuple(tuple(after.symbols) for after in message.next_symbols)
    horizon = message.horizon if message.HasField("horizon") else None
    return Sample(word.symbols, word.props, message.accepted, legal or None, horizon)
