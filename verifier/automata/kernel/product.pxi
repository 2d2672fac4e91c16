# The reachable part of a product, numbered breadth-first. Its nodes are not yet shared.


@cython.final
cdef class Operand:
    """One factor of a product."""

    cdef Automaton automaton
    cdef Ints moved  # variable -> its track in the product; empty when they stay
    cdef Ints forced  # state -> the product's output from there on, or -1

    def __cinit__(self, Automaton automaton, tracks, rows, Meter meter):
        """`rows[output]` are the product's outputs, for each output of the other factor."""
        cdef int k, track, previous = -1
        cdef int[2] decides = [row[0] if row[0] == row[1] else -1 for row in rows]
        self.automaton, self.moved, self.forced = automaton, Ints(), Ints()
        for track in tracks:
            if not previous < track < LETTER:
                raise ValueError("a renaming must keep the order of the variables")
            self.moved.push(track, meter)
            previous = track
        for k in range(automaton.node_count() if self.moved.size else 0):
            if self.moved.size <= automaton.nodes()[k].track < LETTER:
                raise ValueError("a renaming must cover every variable")
        self.forced.fill(automaton.root.size, -1, meter)
        for k in range(automaton.root.size):
            if automaton.output.at[k] > 1:
                raise ValueError("the factors of a product have outputs 0 and 1")
            if automaton.root.at[k] == ~k:
                self.forced.at[k] = decides[automaton.output.at[k]]

    cdef inline Node top(self, int ref) noexcept nogil:
        if ref < 0:
            return Node(NO_TRACK, ref, ref)
        cdef Node node = self.automaton.nodes()[ref]
        if node.track < self.moved.size:
            node.track = self.moved.at[node.track]
        return node


@cython.final
cdef class Product:
    cdef Operand left, right
    cdef Automaton made
    cdef Meter meter
    cdef Table known  # pair of refs -> ref
    cdef Ints pairs  # two leaves for each state; NONE for a sink
    cdef int[4] table
    cdef int[3] sink  # output -> leaf
    cdef bint accepting  # some state made so far has output 1

    def __cinit__(self, Automaton left, Automaton right, table, tracks, other_tracks, Meter meter):
        if len(table) != 4 or not set(table) <= {0, 1, 2}:
            raise ValueError("a table has four outputs, each 0, 1 or 2")
        self.table = table
        self.sink = [NONE, NONE, NONE]
        self.left = Operand(left, tracks, (table[:2], table[2:]), meter)
        self.right = Operand(right, other_tracks, (table[::2], table[1::2]), meter)
        self.made, self.meter, self.known, self.pairs = Automaton(), meter, Table(), Ints()
        self.known.reset(max(left.size, right.size), meter)

    cdef Automaton run(self, int empty, bint until_accepted):
        """`empty` is the initial output, or -1. `until_accepted` stops at the first such depth."""
        self.meter.enter()
        self.explore(empty, until_accepted)
        self.meter.leave()
        return self.made

    cdef int explore(self, int empty, bint until_accepted) except -1 nogil:
        cdef int state = 0, next_depth = 0, a, b, root
        if empty >= 0:
            self.add_state(~0, ~0, empty)
        else:
            self.join(~0, ~0)
        while state < self.made.output.size:
            if state == next_depth:
                if until_accepted and self.accepting:
                    break
                next_depth = self.made.output.size
            a, b = self.pairs.at[2 * state], self.pairs.at[2 * state + 1]
            root = ~state
            if a != NONE:
                root = self.join(self.left.automaton.root.at[~a], self.right.automaton.root.at[~b])
            self.made.root.push(root, self.meter)
            state += 1
        for state in range(state, self.made.output.size):
            self.made.root.push(~state, self.meter)
        return 0

    cdef int add_state(self, int a, int b, int output) except NONE nogil:
        self.pairs.push(a, self.meter)
        self.pairs.push(b, self.meter)
        self.made.output.push(output, self.meter)
        self.accepting |= output == 1
        return ~(self.made.output.size - 1)

    cdef int join(self, int a, int b) except NONE nogil:
        cdef int result, low, high, track, output = -1
        cdef Node x, y
        if a < 0:
            output = self.left.forced.at[~a]
        if b < 0 and output < 0:
            output = self.right.forced.at[~b]
        if output >= 0:
            if self.sink[output] == NONE:
                self.sink[output] = self.add_state(NONE, NONE, output)
            return self.sink[output]
        cdef Slot* slot = self.known.find(a, b, 0)
        if slot.value != VACANT:
            return slot.value
        if a < 0 and b < 0:
            output = 2 * self.left.automaton.output.at[~a] + self.right.automaton.output.at[~b]
            result = self.add_state(a, b, self.table[output])
        else:
            x, y = self.left.top(a), self.right.top(b)
            track = min(x.track, y.track)
            if x.track != track:
                x.low = x.high = a
            if y.track != track:
                y.low = y.high = b
            self.known.expect(x.high, y.high, 0)
            low = self.join(x.low, y.low)
            high = self.join(x.high, y.high)
            result = self.made.add_node(track, low, high, self.meter)
            slot = self.known.find(a, b, 0)
        self.known.store(slot, Slot(a, b, 0, result), self.meter)
        return result
