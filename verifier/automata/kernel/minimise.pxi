# Moore's refinement with Hopcroft's rule: when a block splits, the smaller part gets a new number.
#
# A state's *signature* is a 64-bit fingerprint of its transition diagram over block numbers. Equal
# diagrams have equal fingerprints, so every split is right; the quotient checks that none is
# missing. Only diagrams above a renumbered state go stale, and a state is renumbered at most log n
# times. A stale diagram holds a number made in the last round, so it equals no diagram that is not
# stale: each round need compare only the states that it signs.

cdef enum:
    STALE = 0  # fingerprints are odd
    AHEAD = 16  # how far a loop looks ahead, to fetch what it will need


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    bits = (bits ^ (bits >> 31)) * 0xD6E8FEB86659FD93ULL
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL
    return (bits ^ (bits >> 29)) | 1


@cython.final
cdef class Partition:
    cdef Automaton automaton
    cdef Meter meter
    cdef Ints block, place  # state -> its block; its index in `members`
    cdef Ints members  # the states, block by block
    cdef Ints start, end  # block -> its range in `members`
    cdef uint64_t* prints  # node -> its fingerprint, or STALE
    cdef Table table
    cdef Parents parents
    cdef Ints suspects  # the states to sign in this round
    cdef Ints link  # suspect -> the next of its group, or -1; NONE for other states
    cdef Ints groups  # two for each group of equal signatures: a member, and the size
    cdef Ints renumbered  # leaves, and then the stale nodes above them

    def __cinit__(self, Automaton automaton, Meter meter):
        self.automaton, self.meter, self.table, self.parents = automaton, meter, Table(), Parents()
        self.block, self.place, self.members = Ints(), Ints(), Ints()
        self.start, self.end, self.link = Ints(), Ints(), Ints()
        self.suspects, self.groups, self.renumbered = Ints(), Ints(), Ints()
        self.prints = <uint64_t*>meter.resize(NULL, 0, automaton.node_count() + 1, sizeof(uint64_t))

    def __dealloc__(self):
        free(self.prints)

    cdef int refine(self, int* colour) except -1 nogil:
        """Find the coarsest partition that respects the colours and the transitions."""
        cdef int k, state, states = self.automaton.root.size
        cdef uint64_t ahead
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
            self.table.reset(min(4 * self.table.count, <size_t>self.suspects.size), self.meter)
            for k in range(self.suspects.size):
                if k + AHEAD < self.suspects.size:
                    state = self.suspects.at[k + AHEAD]
                    ahead = self.sign(self.automaton.root.at[state])
                    self.table.expect(self.block.at[state], <int>ahead, <int>(ahead >> 32))
                state = self.suspects.at[k]
                self.enlist(state, self.sign(self.automaton.root.at[state]))
            self.suspects.size = 0
            self.split_groups()
            if self.renumbered.size > states // 8 + 8:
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
        self.renumbered.size = 0
        for state in range(self.automaton.root.size):
            self.suspect(state)
        if self.suspects.size > self.automaton.root.size // 4:
            return self.sign_all()
        memset(self.prints, STALE, self.automaton.node_count() * sizeof(uint64_t))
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
                elif self.prints[parent] != STALE:
                    self.prints[parent] = STALE
                    self.renumbered.push(parent, self.meter)
        return 0

    cdef inline uint64_t known(self, int ref) noexcept nogil:
        if ref < 0:
            return (2 * <uint64_t>self.block.at[~ref] + 1) * 0xA24BAED4963EE407ULL
        return self.prints[ref]

    cdef inline void renew(self, int ref, uint64_t low, uint64_t high) noexcept nogil:
        cdef uint64_t track = self.automaton.nodes()[ref].track
        cdef uint64_t joint = (low + 2 * track) * 0xC2B2AE3D27D4EB4FULL + (high << 23 | high >> 41)
        self.prints[ref] = low if low == high else scramble(joint)

    cdef uint64_t sign(self, int ref) noexcept nogil:
        cdef Node* node = self.automaton.nodes()
        if ref >= 0 and self.prints[ref] == STALE:
            self.meter.fuel -= 1
            self.renew(ref, self.sign(node[ref].low), self.sign(node[ref].high))
        return self.known(ref)

    cdef int sign_all(self) except -1 nogil:
        cdef Node* node = self.automaton.nodes()
        cdef int k
        for k in range(self.automaton.node_count()):
            self.renew(k, self.known(node[k].low), self.known(node[k].high))
            if k % 1024 == 1023:
                self.meter.spend(256)
        return 0

    cdef inline int enlist(self, int state, uint64_t signature) except -1 nogil:
        """Add the state to the group of its block that has this signature."""
        cdef Slot key = Slot(self.block.at[state], <int>signature, <int>(signature >> 32), 0)
        cdef Slot* slot = self.table.find(key.a, key.b, key.c)
        cdef int group = slot.value
        if group == VACANT:
            group = key.value = self.groups.size
            self.groups.push(-1, self.meter)
            self.groups.push(0, self.meter)
            self.table.store(slot, key, self.meter)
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
