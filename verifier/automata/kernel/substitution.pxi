# Removing an automaton's last track, whose bit at each position is defined by the other tracks.
#
#   HERE     the bit is the definition's value at this position
#   BEFORE   it is the value at the previous position, and 0 at the first
#   AFTER    it is the value at the next position, and 0 at the last
#
# The last two definitions may read the bit itself. A state of the result is a pair. For BEFORE it
# is the old state and the next bit. For AFTER the bit just read is not yet known, so it is the old
# state if that was 0, and the old state if that was 1.

cdef enum Source:
    BEFORE = -1
    HERE = 0
    AFTER = 1


def substitution(
    Automaton body not None, int track, Diagrams diagrams not None, definition, source
):
    """The minimal automaton without `track`. `source` is -1, 0 or 1, for BEFORE, HERE or AFTER."""
    cdef int k, last = -1
    for k in range(body.node_count()):
        last = max(last, body.nodes()[k].track)
    if last > track or source not in (-1, 0, 1):
        raise ValueError("only the last track can be defined, and only from a neighbour")
    if last < track:
        return body
    cdef Automaton made = Substitution(body, track, diagrams, definition, source).run()
    return minimal(made, diagrams.meter)


@cython.final
cdef class Substitution:
    cdef Automaton body, store, made
    cdef Meter meter
    cdef int track, definition
    cdef Source source
    cdef Memo known  # (ref, ref, definition) -> ref; a state has NONE for the definition
    cdef Ints pairs  # two leaves for each state

    def __cinit__(self, Automaton body, int track, Diagrams diagrams, definition, Source source):
        self.body, self.store, self.meter = body, diagrams.store, diagrams.meter
        self.track, self.definition, self.source = track, diagrams.checked(definition), source
        self.made, self.known, self.pairs = Automaton(), Memo(body, self.meter), Ints()

    cdef Automaton run(self):
        self.meter.enter()
        self.explore()
        self.meter.leave()
        return self.made

    cdef int explore(self) except -1 nogil:
        cdef int* root = self.body.root.at
        cdef int a, b
        self.state(~0, ~0)
        while self.made.root.size < self.made.output.size:
            a = self.pairs.at[2 * self.made.root.size]
            b = self.pairs.at[2 * self.made.root.size + 1]
            b = root[~b] if self.source == AFTER else b
            self.made.root.push(self.walk(self.definition, root[~a], b), self.meter)
        return 0

    cdef inline int state(self, int a, int b) except NONE nogil:
        cdef int result = self.known.get(a, b, NONE)
        if result == VACANT:
            result = ~self.made.output.size
            self.made.output.push(self.body.output.at[~a], self.meter)
            self.pairs.push(a, self.meter)
            self.pairs.push(b, self.meter)
            self.known.put(a, b, NONE, result, self.meter)
        return result

    cdef inline int arrive(self, int f, int a, int b) except NONE nogil:
        """The successor, when no track but the defined one is left."""
        cdef Node bit = self.store.split(f, self.track)
        if self.source == HERE:
            return self.state(self.body.branch(a, self.track, f == YES), NO)
        if self.source == BEFORE:
            f = bit.high if b == YES else bit.low
            return self.state(self.body.branch(a, self.track, b == YES), YES if f == YES else NO)
        return self.state(
            self.body.branch(b if bit.low == YES else a, self.track, False),
            self.body.branch(b if bit.high == YES else a, self.track, True),
        )

    cdef int walk(self, int f, int a, int b) except NONE nogil:
        if self.source == AFTER:
            if f < 0 or a == b:
                a = b = b if f == YES else a
                f = NO
        elif a < 0 and (self.source == HERE or self.body.root.at[~a] == a):
            return self.state(a, NO)
        cdef int track = min(self.store.track(f), self.body.track(a), self.body.track(b))
        if track >= self.track:
            return self.arrive(f, a, b)
        cdef int result = self.known.get(a, b, f)
        if result != VACANT:
            return result
        cdef Node x = self.store.split(f, track)
        cdef Node y = self.body.split(a, track), z = self.body.split(b, track)
        cdef int low = self.walk(x.low, y.low, z.low), high = self.walk(x.high, y.high, z.high)
        result = self.made.add_node(track, low, high, self.meter)
        self.known.put(a, b, f, result, self.meter)
        return result
