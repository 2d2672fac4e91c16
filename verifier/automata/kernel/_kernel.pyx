# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""Deterministic automata whose transitions are shared multi-terminal BDDs.

The representation is that of Henriksen et al., "Mona: Monadic second-order logic in practice".

    product.pxi       the product of two automata, whole or up to the first accepted word
    subsets.pxi       projection, and "the nearest position such that", as subset constructions
    chain.pxi         concatenation, repeats and star
    substitution.pxi  removing a track that the others define
    progression.pxi   the automaton of a formula that looks only ahead
    diagrams.pxi      plain BDDs, for those two
    minimise.pxi      partition refinement that revisits only what changed
    quotient.pxi      the automaton of a partition's blocks
    shortest.pxi      the least accepted word
    indexes.pxi       tables by ref: a memo, and the reversed edges
    tables.pxi        the arrays and the hash tables under all of these, and the circuit's kernel
    meter.pxi         memory, polling and the GIL

A *ref* is the index of a node or, when negative, the leaf `~state`. A node tests one *track*.
Tracks grow along every path, and a node's children come before it in the array. Tracks below
LETTER are first-order variables: a variable stands at the first position where its track is 1.
What an automaton says of a word that lacks some variable has no meaning, and nothing reads it.

A construction that is not over at once gives up the GIL, and calls `poll(bytes about to be
allocated)` now and then; whatever that raises ends it. The C stack grows with the number of tracks only.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, qsort, realloc
from libc.string cimport memcmp, memcpy, memset

cdef enum:
    NONE = -2147483647  # neither a node nor a leaf
    LETTER = 1 << 20
    NO_TRACK = 2147483647  # the track of a leaf, below all others

FIRST_LETTER_TRACK = LETTER

cdef struct Node:
    int track
    int low
    int high

include "meter.pxi"
include "tables.pxi"
include "indexes.pxi"


@cython.final
cdef class Automaton:
    """A complete DFA with an output in each state. State 0 is the initial one."""

    cdef Ints cells  # three for each node
    cdef Ints root  # state -> ref
    cdef Ints output  # state -> small number

    def __cinit__(self):
        self.cells, self.root, self.output = Ints(), Ints(), Ints()

    cdef inline Node* nodes(self) noexcept nogil:
        return <Node*>self.cells.at

    cdef inline int node_count(self) noexcept nogil:
        return self.cells.size // 3

    cdef inline int track(self, int ref) noexcept nogil:
        return NO_TRACK if ref < 0 else self.nodes()[ref].track

    cdef inline int branch(self, int ref, int track, bint high) noexcept nogil:
        """What `ref` comes to when its topmost possible track is fixed."""
        if self.track(ref) != track:
            return ref
        return self.nodes()[ref].high if high else self.nodes()[ref].low

    cdef inline Node split(self, int ref, int track) noexcept nogil:
        """Both branches at once."""
        return self.nodes()[ref] if self.track(ref) == track else Node(track, ref, ref)

    cdef inline int add_node(self, int track, int low, int high, Meter meter) except NONE nogil:
        if low == high:
            return low
        self.cells.reserve(<size_t>self.cells.size + 3, meter)
        cdef int index = self.node_count()
        self.nodes()[index] = Node(track, low, high)
        self.cells.size += 3
        return index

    @staticmethod
    def of(nodes, roots, outputs, poll):
        """The minimal automaton for these (track, low, high) nodes, roots and outputs."""
        cdef Automaton made = Automaton()
        cdef Meter meter = Meter(poll)
        cdef int track, ref, output
        cdef int states = len(roots)
        if states == 0 or states != len(outputs):
            raise ValueError("an automaton has states, each with a root and an output")
        for track, low, high in nodes:
            for ref in (low, high):
                if not -states <= ref < made.node_count() or not 0 <= track < made.track(ref):
                    raise ValueError("a node must follow its children and test an earlier track")
            made.cells.push(track, meter)
            made.cells.push(low, meter)
            made.cells.push(high, meter)
        for ref, output in zip(roots, outputs):
            if not -states <= ref < made.node_count() or not 0 <= output <= 1:
                raise ValueError("a root must exist, and an output is 0 or 1")
            made.root.push(ref, meter)
            made.output.push(output, meter)
        return made.product(made, (0, 0, 0, 1), poll)  # which keeps what can be reached

    @property
    def states(self):
        return self.root.size

    @property
    def size(self):
        return self.root.size + self.node_count()

    def parts(self):
        """The nodes, roots and outputs, as `of` takes them."""
        cdef Node* node = self.nodes()
        cdef int k
        return (
            [(node[k].track, node[k].low, node[k].high) for k in range(self.node_count())],
            [self.root.at[k] for k in range(self.root.size)],
            [self.output.at[k] for k in range(self.root.size)],
        )

    def accepts(self, word):
        """Whether the output is 1 after a word, given as the true tracks of each position."""
        cdef int ref, state = 0
        for letter in map(frozenset, word):
            ref = self.root.at[state]
            while ref >= 0:
                ref = self.branch(ref, self.track(ref), self.track(ref) in letter)
            state = ~ref
        return self.output.at[state] == 1

    def complement(self, poll):
        cdef Automaton made = Automaton()
        cdef Meter meter = Meter(poll)
        cdef int state
        made.cells.copy(self.cells, meter)
        made.root.copy(self.root, meter)
        made.output.copy(self.output, meter)
        for state in range(made.root.size):
            made.output.at[state] = not made.output.at[state]
        return made

    def product(
        self, Automaton other not None, table, poll, tracks=(), other_tracks=(), empty=None
    ):
        """The minimal automaton whose output is `table[2 * ours + theirs]`.

        `tracks[v]` is where this automaton's variable v goes; the order must be kept. `empty`, if
        given, is the output on the empty word.
        """
        cdef Meter meter = Meter(poll)
        cdef Product product = Product(self, other, table, tracks, other_tracks, meter)
        cdef Automaton made = product.run(-1 if empty is None else bool(empty), False)
        del product
        return minimal(made, meter)

    def exists(self, poll):
        """The minimal automaton for "variable 0 can be placed". The others move up by one."""
        cdef Meter meter = Meter(poll)
        cdef Automaton made = Subsets(self, ANYWHERE, False, meter).run()
        return minimal(made, meter)

    def nearest(self, bint leftward, bint strict, poll):
        """The minimal automaton for "the nearest output that is not 0 is 1", seen from x.

        This automaton and the result each have one variable.
        """
        cdef Meter meter = Meter(poll)
        cdef Automaton made = Subsets(self, LEFT if leftward else RIGHT, strict, meter).run()
        return minimal(made, meter)

    def least_word(self, Automaton other not None, table, order, poll, backward=False):
        """The least non-empty word on which `table` gives 1, or None.

        A word lists the true tracks of each position. Shorter is less, and letters are compared
        by the tracks in `order`, 0 before 1. With `backward`, the automata read words from the end.
        """
        cdef Meter meter = Meter(poll)
        cdef Automaton explored = Product(self, other, table, (), (), meter).run(0, True)
        return Descent(explored, order, meter).run(backward)


include "product.pxi"
include "minimise.pxi"
include "quotient.pxi"
include "subsets.pxi"
include "shortest.pxi"
include "diagrams.pxi"
include "progression.pxi"
include "substitution.pxi"
include "chain.pxi"
