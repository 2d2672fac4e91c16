"""B-RASP with markers to B-RASP without, on non-empty words. The size grows by a constant factor.

A vector's value at a marker depends on the word alone, so it becomes a vector that is the same at
every position. Attention then has up to three places to look, in the order of its tie: BOS, the
word, and EOS. A marker is one position and is tried position-wise; the word is tried by attention.
"""

from __future__ import annotations

from dataclasses import replace

from starfree.languages.brasp.program import MASKS, Attention, Operation, Program
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

_WORD = "word"
_RANK = {"BOS": 0, _WORD: 1, "EOS": 2}


def remove_markers(program: Program, budget: Budget) -> tuple[Program, list[int]]:
    """The new program, and for each old operation the new one that agrees with it on the word."""
    if not (program.bos or program.eos):
        return program, list(range(len(program.operations)))
    new = _Remover(program, budget)
    for index, operation in enumerate(program.operations):
        for place in new.places:
            new.add(index, operation, place)
    read_at = new.places[0 if program.at == "first" else -1]
    output = new.index(program.operations[program.output].name, new.values[program.output, read_at])
    images = [new.terms.nodes[new.values[k, _WORD]].label for k in range(len(program.operations))]
    operations = tuple(new.operations)
    plain = replace(program, terms=new.terms, operations=operations, named_output=output)
    return replace(plain, bos=False, eos=False, other_outputs=()), images


class _Remover:
    def __init__(self, program: Program, budget: Budget) -> None:
        self.old = program.terms
        self.budget = budget
        self.places = ["BOS"] * program.bos + [_WORD] + ["EOS"] * program.eos
        self.terms = Terms()
        self.operations: list[Operation] = []
        self.values: dict[tuple[int, str], int] = {}  # a vector read at i, or a constant
        self.eos_residues: dict[tuple[int, int], int] = {}

    def define(self, operation: Operation) -> int:
        self.operations.append(operation)
        return self.terms.atom("vector", len(self.operations) - 1, "i")

    def index(self, name: str, term: int) -> int:
        """The operation that computes a term over i."""
        if self.terms.nodes[term].op != "vector":
            term = self.define(Operation(name, term))
        return int(self.terms.nodes[term].label)

    def add(self, index: int, operation: Operation, place: str) -> None:
        name, value, attention = operation
        name = name if place == _WORD else f"{name}_at_{place}"
        if attention is None:
            term = self.placed(value, place, place)
        else:
            if attention.default is None:
                unscored, at_eos = attention._replace(score=TRUE), self.placed(value, place, "EOS")
                default = self.attend(f"{name}_unscored", unscored, value, at_eos, place)
            else:
                default = self.placed(attention.default, place, place)
            term = self.attend(name, attention, value, default, place)
        if place == _WORD or term > TRUE:
            term = self.terms.atom("vector", self.index(name, term), "i")
        self.values[index, place] = term

    def attend(self, name: str, attention: Attention, value: int, default: int, place: str) -> int:
        tie, mask, score, _ = attention
        result = default
        for target in self.places if tie == "rightmost" else reversed(self.places):  # worst first
            within = target == place == _WORD
            side = (_RANK[target] > _RANK[place]) - (_RANK[target] < _RANK[place])
            hit = self.placed(score, place, target) if within or MASKS[mask][1 + side] else FALSE
            if hit == FALSE:
                continue
            found = self.placed(value, place, target)
            if target != _WORD:
                result = self.terms.choose(hit, found, result)
            elif not (found == result <= TRUE):
                lookup = Attention(tie, mask if within else "1", hit, result)
                result = self.define(Operation(name, found, lookup))
        return result

    def placed(self, term: int, i: str, j: str) -> int:
        """A term with i and j in these places. What stands at a marker is read at i."""

        def atom(node: Node) -> int:
            place = i if node.variables == ("i",) else j
            if node.op == "marker":
                return TRUE if node.label == place else FALSE
            if node.op == "vector":
                found = self.values[node.label, place]
                if place != _WORD:
                    return found
                return self.terms.add(self.terms.nodes[found]._replace(variables=node.variables))
            if place == _WORD:
                return self.terms.add(node)
            if node.op == "mod":
                return self.eos_residue(*node.label) if place == "EOS" else int(node.label[1] == 0)
            return FALSE

        return self.terms.rewrite(self.old, term, atom, self.budget)

    def eos_residue(self, modulus: int, remainder: int) -> int:
        if (modulus, remainder) not in self.eos_residues:
            before = self.terms.atom("mod", (modulus, (remainder - 1) % modulus), "j")
            name, last = f"EOS_{remainder}_mod_{modulus}", Attention("rightmost", "1", TRUE, FALSE)
            self.eos_residues[modulus, remainder] = self.define(Operation(name, before, last))
        return self.eos_residues[modulus, remainder]
