"""The auditor. It checks a certificate with none of the code that found the proof.

It trusts the readers, a stock SAT solver, and whatever translation of transformers it is given.
The import rules in pyproject.toml keep the engines, the translations and the kernels out. To read:

    certificate   the file                    inputs     reading the inputs again
    circuit       the two-way circuit         question   what a counterexample is
    programs      B-RASP and LTL to it        formulas   FO[<], expressions and automata
    pairs         attention                   diagrams   DFAs, and walks through them
    lemmas        lemmas, by SAT              automata   DFAs, each against its operands
    shortcuts     for wide scores             counting   C-RASP to a DFA
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from starfree.proof.auditor.automata import Automata
from starfree.proof.auditor.certificate import read_dfa, require
from starfree.proof.auditor.diagrams import together
from starfree.proof.auditor.lemmas import check_lemmas, check_lengths
from starfree.proof.auditor.question import Question


def check(certificate: Mapping[str, Any], question: Question) -> None:
    """Raises `Refused` unless the certificate shows that there is no counterexample."""
    require(not question.fails_on_empty_word(), "the empty word is a counterexample")
    automata = Automata(question.circuit, certificate.get("tracks", ()))
    automata.check(list(question.formulas.numbers), certificate.get("automata", ()))
    if certificate["method"] == "automata":
        _check_chains(certificate, question, automata)
        return
    circuit, (fails, _) = question.circuit, question.in_circuit(automata)
    first = certificate.get("first_node", len(circuit.nodes))
    require(first == len(circuit.nodes), "it was written for another lowering of the inputs")
    for op, a, b in certificate.get("nodes", ()):
        size = 2 * len(circuit.nodes)
        require(0 <= a < size and 0 <= b < size, f"node {size // 2} reads no earlier nodes")
        circuit.nodes.append((op, a, b))
    lemmas = certificate.get("lemmas", ())
    if certificate["method"] == "lemmas":
        check_lemmas(circuit, [*lemmas, ("last", [[fails]])])
    else:
        check_lemmas(circuit, lemmas)
        require(question.max_length is not None, "bounded search needs a greatest length")
        check_lengths(circuit, lemmas, fails, question.max_length or 0)


def _check_chains(certificate: Mapping[str, Any], question: Question, automata: Automata) -> None:
    """A chain takes a verdict's DFA, step by step, to one that needs fewer tracks."""
    backward, budget, ends = certificate.get("backward", False), automata.budget, []
    require(not (backward and automata.dfas), "only programs and LTL are read from the end")
    chains = certificate.get("chains", [[], [], []])
    for side, (verdict, chain) in enumerate(zip(question.verdicts, chains, strict=True)):
        old = automata.verdict(verdict, backward)
        for number, (node, stored) in enumerate(chain):
            name = f"step {number} of chain {side}"
            new = read_dfa(stored, range(len(automata.tracks)), name)
            walk = together([old, new], budget, automata.definition(node, backward))
            require(all(a == b for _, (a, b) in walk), f"{name} changes a verdict")
            old = new
        ends.append(old)
    latches = (node for node in automata.tracks if question.circuit.nodes[node][0] == "latch")
    kept = [automata.definition(k, backward) for k in (*latches, *certificate.get("kept", ()))]
    for length, (left, right, assumed) in together(ends, budget, *kept):
        if question.max_length is not None and length > question.max_length:
            return
        fails = question.table[2 * left + right] and assumed
        require(not fails, f"its automata leave a word of length {length} open")
