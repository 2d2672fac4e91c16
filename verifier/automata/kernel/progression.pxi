# The automaton of a formula that looks only ahead. A state is what the rest of the word owes.
#
# The track `goes_on` says that there is a next position. Each later track is a *debt*: a statement
# about that position. Its *expansion* restates it by that position's letter and the debts of the
# one after. A state is a diagram over `goes_on` and, where that is 1, the debts. With each debt
# replaced by its expansion, the diagram has letter tracks on top and the successors under them.


def progression(Diagrams diagrams not None, start, int goes_on, expansions):
    """The minimal automaton whose first step is `start`. It rejects the empty word.

    `expansions` maps the track of each debt to a diagram.
    """
    cdef Automaton made = Progression(diagrams, goes_on, expansions).run(diagrams.checked(start))
    return minimal(made, diagrams.meter)


@cython.final
cdef class Progression:
    cdef Diagrams diagrams
    cdef Automaton store, made
    cdef Meter meter
    cdef int goes_on
    cdef Table expansions  # debt -> diagram
    cdef Ints expanded, image  # 2 + ref -> the diagram with its debts expanded; its ref in `made`
    cdef Ints owed  # state -> a diagram over the debts

    def __cinit__(self, Diagrams diagrams, int goes_on, expansions):
        cdef Slot entry
        cdef Node node
        cdef int k
        self.diagrams, self.store, self.meter = diagrams, diagrams.store, diagrams.meter
        self.made, self.goes_on, self.expansions = Automaton(), goes_on, Table()
        self.expanded, self.image, self.owed = Ints(), Ints(), Ints()
        self.expansions.reset(len(expansions), self.meter)
        for track, ref in expansions.items():
            entry = Slot(track, 0, 0, diagrams.checked(ref))
            self.expansions.store(self.expansions.find(entry.a, 0, 0), entry, self.meter)
        for k in range(self.store.node_count()):
            node = self.store.nodes()[k]
            if node.track > goes_on and self.expansions.find(node.track, 0, 0).value == VACANT:
                raise ValueError("every debt needs an expansion")

    cdef Automaton run(self, int start):
        self.meter.enter()
        self.explore(start)
        self.meter.leave()
        return self.made

    cdef int explore(self, int step) except -1 nogil:
        self.owed.push(NO, self.meter)
        self.made.output.push(0, self.meter)
        while True:
            self.image.pad(2 + self.store.node_count(), NONE, self.meter)
            self.made.root.push(self.carry(step), self.meter)
            if self.made.root.size == self.owed.size:
                return 0
            self.expanded.pad(2 + self.store.node_count(), NONE, self.meter)
            step = self.expand(self.owed.at[self.made.root.size], 0)

    cdef int expand(self, int ref, int depth) except NONE nogil:
        if ref < 0:
            return ref
        if self.expanded.at[2 + ref] != NONE:
            return self.expanded.at[2 + ref]
        if depth > MOST_DEPTH:
            self.meter.exhausted()
        cdef Node node = self.store.nodes()[ref]
        cdef int low = self.expand(node.low, depth + 1), high = self.expand(node.high, depth + 1)
        cdef int test = self.expansions.find(node.track, 0, 0).value
        cdef int result = self.diagrams.ite(test, high, low, depth)
        self.expanded.at[2 + ref] = result
        return result

    cdef int carry(self, int ref) except NONE nogil:
        cdef int low, result = self.image.at[2 + ref]
        cdef Node node
        if result != NONE:
            return result
        if self.store.track(ref) < self.goes_on:
            node = self.store.nodes()[ref]
            low = self.carry(node.low)
            result = self.made.add_node(node.track, low, self.carry(node.high), self.meter)
        else:
            node = self.store.split(ref, self.goes_on)
            result = ~self.owed.size
            self.owed.push(node.high, self.meter)
            self.made.output.push(node.low == YES, self.meter)
        self.image.at[2 + ref] = result
        self.meter.tick()
        return result
