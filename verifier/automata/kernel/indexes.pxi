# Tables that are indexed by an automaton's refs.

cdef enum:
    WAYS = 3


@cython.final
cdef class Memo:
    """A map from a ref of one automaton and two ints to an int.

    Refs are met roughly in order and have few keys each, so the first keys of each ref are kept at
    its index. That spares most of the cache misses of a hash table.
    """

    cdef Ints cells  # for each ref and way: the value and the two ints
    cdef int states
    cdef Table rest

    def __cinit__(self, Automaton automaton, Meter meter):
        self.cells, self.states, self.rest = Ints(), automaton.root.size, Table()
        self.cells.fill(3 * WAYS * <size_t>automaton.size, VACANT, meter)
        self.rest.reset(0, meter)

    cdef inline int get(self, int ref, int b, int c) noexcept nogil:
        cdef int* cell = self.cells.at + 3 * WAYS * (self.states + ref)
        for _ in range(WAYS):
            if cell[0] == VACANT or (cell[1] == b and cell[2] == c):
                return cell[0]
            cell += 3
        return self.rest.find(ref, b, c).value

    cdef inline int put(self, int ref, int b, int c, int value, Meter meter) except -1 nogil:
        """The key must be new."""
        cdef int* cell = self.cells.at + 3 * WAYS * (self.states + ref)
        for _ in range(WAYS):
            if cell[0] == VACANT:
                cell[0], cell[1], cell[2] = value, b, c
                return meter.tick()
            cell += 3
        return self.rest.store(self.rest.find(ref, b, c), Slot(ref, b, c, value), meter)


@cython.final
cdef class Parents:
    """An automaton's edges, reversed.

    The parents of a ref are `items[first[ref]:first[ref + 1]]`: the nodes that branch to it, and
    `~state` for each state whose root it is.
    """

    cdef Ints offsets, items
    cdef int* first  # into `offsets`, placed so that leaves index below it

    def __cinit__(self):
        self.offsets, self.items = Ints(), Ints()

    cdef int build(self, Automaton automaton, Meter meter) except -1 nogil:
        cdef int k, states = automaton.root.size, count = automaton.node_count()
        cdef Node* node = automaton.nodes()
        cdef int* root = automaton.root.at
        self.offsets.fill(<size_t>states + count + 1, 0, meter)
        self.items.reserve(<size_t>states + 2 * count, meter)
        self.first = self.offsets.at + states
        for k in range(count):
            self.first[node[k].low] += 1
            self.first[node[k].high] += 1
        for k in range(states):
            self.first[root[k]] += 1
        for k in range(-states, count):
            self.first[k + 1] += self.first[k]
        for k in range(count):
            self.place(node[k].low, k)
            self.place(node[k].high, k)
            meter.tick()
        for k in range(states):
            self.place(root[k], ~k)
        return 0

    cdef inline void place(self, int child, int parent) noexcept nogil:
        self.first[child] -= 1
        self.items.at[self.first[child]] = parent
