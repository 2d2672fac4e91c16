# Moore's refinement with Hopcroft's rule: when a block splits, the smaller part gets a new number.
#
# A state's *signature* is its transition diagram over block numbers, hash-consed. Only diagrams
# above a renumbered state go stale, and a state is renumbered at most log n times. A stale diagram
# holds a number made in the last round, so it equals no diagram that is not stale: each round can
# start with an empty table.


cdef Automaton minimal(Automaton automaton, Meter meter):
    cdef Partition partition = Partition(automaton, meter)
    with nogil:
        partition.refine(automaton.output.at)
    cdef Ints block = partition.block
    cdef int blocks = partition.start.size
    del partition
    return Quotient(automaton, block, blocks, meter).run()


@cython.final
cdef class Partition:
    cdef Automaton automaton
    cdef Meter meter
    cdef Ints block, place  # state -> its block; its index in `members`
    cdef Ints members  # the states, block by block
    cdef Ints start, end  # block -> its range in `members`
    cdef Ints shape  # node -> its number up to equality, or NONE when stale
    cdef int shapes
    cdef Table table
    cdef Parents parents
    cdef Ints suspects  # the states to sign in this round
    cdef Ints link  # suspect -> the next of its group, or -1; NONE for other states
    cdef Ints groups  # two for each group of equal signatures: a member, and the size
    cdef Ints renumbered  # leaves, and then the stale nodes above them

    def __cinit__(self, Automaton automaton, Meter meter):
        self.automaton, self.meter, self.table, self.parents = automaton, meter, Table(), Parents()
        self.block, self.place, self.members = Ints(), Ints(), Ints()
        self.start, self.end, self.shape, self.link = Ints(), Ints(), Ints(), Ints()
        self.suspects, self.groups, self.renumbered = Ints(), Ints(), Ints()

    cdef int refine(self, int* colour) except -1 nogil:
        """Find the coarsest partition that respects the colours and the transitions."""
        cdef int k, state, states = self.automaton.root.size
        self.block.fill(states, 0, self.meter)
        self.link.fill(states, NONE, self.meter)
        self.start.push(0, self.meter)
        self.end.push(states, self.meter)
        self.table.reset(0, self.meter)
        for state in range(states):
            self.members.push(state, self.meter)
            self.place.push(state, self.meter)
            self.enlist(state, colour[state])
        self.split_groups()
        self.suspect_all()
        while self.suspects.size:
            self.table.reset(min(2 * self.table.count, 4 * <size_t>self.suspects.size), self.meter)
            for k in range(self.suspects.size):
                state = self.suspects.at[k]
                self.enlist(state, self.sign(self.automaton.root.at[state]))
            self.suspects.size = 0
            self.split_groups()
            if self.renumbered.size > states // 8 + 8 or self.shapes > MOST_ITEMS:
                self.suspect_all()
            elif self.renumbered.size:
                self.suspect_ancestors()
        return 0

    cdef inline int suspect(self, int state) except -1 nogil:
        """A state alone in its block is never signed again, so nodes under it may stay stale."""
        cdef int block = self.block.at[state]
        if self.link.at[state] == NONE and self.end.at[block] - self.start.at[block] > 1:
            self.link.at[state] = -1
            self.suspects.push(state, self.meter)
        return 0

    cdef int suspect_all(self) except -1 nogil:
        cdef int state
        self.shape.fill(self.automaton.node_count(), NONE, self.meter)
        self.shapes = 0
        self.renumbered.size = 0
        for state in range(self.automaton.root.size):
            self.suspect(state)
        return 0

    cdef int suspect_ancestors(self) except -1 nogil:
        cdef int k, ref, parent
        if self.parents.first == NULL:
            self.parents.build(self.automaton, self.meter)
        while self.renumbered.size:
            self.meter.tick()
            self.renumbered.size -= 1
            ref = self.renumbered.at[self.renumbered.size]
            for k in range(self.parents.first[ref], self.parents.first[ref + 1]):
                parent = self.parents.items.at[k]
                if parent < 0:
                    self.suspect(~parent)
                elif self.shape.at[parent] != NONE:
                    self.shape.at[parent] = NONE
                    self.renumbered.push(parent, self.meter)
        return 0

    cdef inline int sign(self, int ref) except NONE nogil:
        if ref < 0:
            return ~self.block.at[~ref]
        if self.shape.at[ref] == NONE:
            self.reshape(ref)
        return self.shape.at[ref]

    cdef int reshape(self, int ref) except -1 nogil:
        cdef Node node = self.automaton.nodes()[ref]
        cdef int low = self.sign(node.low), high = self.sign(node.high)
        if low == high:
            self.shape.at[ref] = low
            return 0
        cdef Slot* slot = self.table.find(low, high, node.track)
        if slot.value != VACANT:
            self.shape.at[ref] = slot.value
            return 0
        self.shape.at[ref] = self.shapes
        self.shapes += 1
        return self.table.store(slot, Slot(low, high, node.track, self.shapes - 1), self.meter)

    cdef inline int enlist(self, int state, int signature) except -1 nogil:
        """Add the state to the group of its block that has this signature."""
        cdef int block = self.block.at[state]
        cdef Slot* slot = self.table.find(block, signature, -1)
        cdef int group = slot.value
        if group == VACANT:
            group = self.groups.size
            self.groups.push(-1, self.meter)
            self.groups.push(0, self.meter)
            self.table.store(slot, Slot(block, signature, -1, group), self.meter)
        self.link.at[state] = self.groups.at[group]
        self.groups.at[group] = state
        self.groups.at[group + 1] = self.groups.at[group + 1] + 1
        return self.meter.tick()

    cdef int split_groups(self) except -1 nogil:
        cdef int group
        for group in range(0, self.groups.size, 2):
            self.split(self.groups.at[group], self.groups.at[group + 1])
        self.groups.size = 0
        return 0

    cdef int split(self, int state, int size) except -1 nogil:
        """Part the `size` states linked from `state` from the rest of their block."""
        cdef int block = self.block.at[state]
        cdef int start = self.start.at[block], end = self.end.at[block]
        cdef int k, other, following, middle = start
        while state >= 0:
            if size < end - start:
                other, k = self.members.at[middle], self.place.at[state]
                self.members.at[k], self.place.at[other] = other, k
                self.members.at[middle], self.place.at[state] = state, middle
                middle += 1
            following = self.link.at[state]
            self.link.at[state] = NONE
            state = following
        if middle == start:
            return 0
        if middle - start <= end - middle:
            self.start.at[block] = end = middle
        else:
            self.end.at[block] = start = middle
        for k in range(start, end):
            self.block.at[self.members.at[k]] = self.start.size
            self.renumbered.push(~self.members.at[k], self.meter)
        self.start.push(start, self.meter)
        self.end.push(end, self.meter)
        return self.meter.tick()


@cython.final
cdef class Quotient:
    """One state for each reachable block. Equal languages come out numbered alike."""

    cdef Automaton automaton, made
    cdef Meter meter
    cdef Ints block
    cdef Ints leaf  # block -> leaf of `made`
    cdef Ints image  # node -> ref of `made`
    cdef Ints origin  # state of `made` -> a state of its block
    cdef Table unique

    def __cinit__(self, Automaton automaton, Ints block, int blocks, Meter meter):
        self.automaton, self.block, self.meter, self.made = automaton, block, meter, Automaton()
        self.leaf, self.image, self.origin, self.unique = Ints(), Ints(), Ints(), Table()
        self.leaf.fill(blocks, NONE, meter)
        self.image.fill(automaton.node_count(), NONE, meter)
        self.unique.reset(2 * <size_t>blocks, meter)

    cdef Automaton run(self):
        cdef int state
        with nogil:
            self.carry(~0)
            while self.made.root.size < self.origin.size:
                state = self.origin.at[self.made.root.size]
                self.made.output.push(self.automaton.output.at[state], self.meter)
                self.made.root.push(self.carry(self.automaton.root.at[state]), self.meter)
        return self.made

    cdef int carry(self, int ref) except NONE nogil:
        cdef int block, low, high, result
        if ref < 0:
            block = self.block.at[~ref]
            if self.leaf.at[block] == NONE:
                self.leaf.at[block] = ~self.origin.size
                self.origin.push(~ref, self.meter)
            return self.leaf.at[block]
        if self.image.at[ref] != NONE:
            return self.image.at[ref]
        cdef Node node = self.automaton.nodes()[ref]
        cdef Slot* slot
        result = low = self.carry(node.low)
        high = self.carry(node.high)
        if low != high:
            slot = self.unique.find(low, high, node.track)
            result = slot.value
            if result == VACANT:
                result = self.made.add_node(node.track, low, high, self.meter)
                self.unique.store(slot, Slot(low, high, node.track, result), self.meter)
        self.image.at[ref] = result
        return result
