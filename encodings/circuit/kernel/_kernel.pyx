# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The data structures and inner loops of the engines that work on the two-way circuit.

    graph.pxi       the and-inverter graph in flat arrays: hashing, cones and copies
    simulation.pxi  bit-parallel simulation, and the classes of nodes that it cannot tell apart
    clauses.pxi     the clause store of a SAT solver, and unit propagation
    decisions.pxi   the order in which that solver decides variables
    solver.pxi      conflict-driven search on top of those
    one_step.pxi    the queries of IC3
    interpolants.pxi  a gate that lies between two others, from that solver's proof
    frames.pxi      IC3's frames and generalisation, with cubes.pxi and lifting.pxi
    lemmas.pxi      what sweeping has proved, and the classes of equal nodes
    two_frames.pxi  the queries of sweeping
    guessing.pxi    the choice of a lemma to try
    regions.pxi     the choice of two vectors to compare
    containers.pxi  a map from nodes, and a heap

A *literal* is twice the index of a node, plus one if it is negated, as in AIGER. A node is named by
its even literal. Only this kernel relies on that; Python code uses `negate` and `node_of`.

Memory is taken through the automaton kernel's `Meter`, which also polls the budget. A poll may
raise, and may let another engine run and add nodes to a graph, so no pointer into a graph is kept
across one. The GIL is never given up. Whatever comes from Python is checked before it is an index.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, qsort, realloc
from libc.string cimport memcpy, memmove, memset

from starfree.core.errors import InternalError

cdef enum:
    ZERO = 0  # the literal that is always false
    ONE = 1

FALSE, TRUE = ZERO, ONE

include "../../../verifier/automata/kernel/meter.pxi"
include "../../../verifier/automata/kernel/tables.pxi"
include "containers.pxi"
include "graph.pxi"
include "simulation.pxi"
include "clauses.pxi"
include "decisions.pxi"
include "solver.pxi"
include "one_step.pxi"
include "interpolants.pxi"
include "cubes.pxi"
include "lifting.pxi"
include "frames.pxi"
include "lemmas.pxi"
include "two_frames.pxi"
include "guessing.pxi"
include "regions.pxi"


def negate(int literal, bint when=True):
    return literal ^ 1 if when else literal


def is_negated(int literal):
    return <bint>(literal & 1)


def node_of(int literal):
    """The literal without its sign."""
    return literal & -2
