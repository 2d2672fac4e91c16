# Concatenation, repeats and star, as one subset construction.
#
# The parts are laid side by side in one automaton. A state of the result is the set of states of
# the runs that are under way; where a run accepts, one of the next part begins. The same sets,
# holding nodes in place of states, memoise the walk through the diagrams.


def chain(parts, int least, bint loops, int most, poll, inclusions=()):
    """The minimal automaton for a word of each of the first k parts in turn, for any k >= `least`.

    With `loops`, the last part may come any number of times more. The result is None if the
    construction passes `most` states. `inclusions` may have n * n bytes for a part with n states:
    byte n * p + q is 1 if p is not q, and q accepts every word that p accepts.
    """
    cdef Meter meter = Meter(poll)
    if not 0 < least <= len(parts):
        raise ValueError("a chain takes at least one of its parts, and at most all")
    cdef Automaton made = Chain(parts, least, loops, inclusions, meter).run(most)
    return None if made is None else minimal(made, meter)


@cython.final
cdef class Chain:
    cdef Automaton laid, made
    cdef Meter meter
    cdef int least
    cdef bint loops, copies  # the latter: all parts are the same
    cdef Ints included  # the inclusions, end to end
    cdef Ints matrix  # part -> where its inclusions start, or -1
    cdef Ints part  # state -> the index of its part
    cdef Ints start  # part -> its initial state; and last, the number of states
    cdef Ints then  # part -> the state where a run begins when one of this part accepts, or -1
    cdef Ints seen  # state count + ref -> the stamp of the last set that had it
    cdef int stamp
    cdef Ints refs  # the set being built
    cdef Ints pool  # for each set met: its size, its ref in `made`, its members
    cdef Table known  # (hash, hash, attempt) -> index in `pool`
    cdef Ints entry  # state of `made` -> index in `pool`

    def __cinit__(self, parts, int least, bint loops, inclusions, Meter meter):
        self.least, self.loops, self.meter = least, loops, meter
        self.copies = parts.count(parts[0]) == len(parts) > 1
        self.included, self.matrix = Ints(), Ints()
        self.laid, self.made, self.known = Automaton(), Automaton(), Table()
        self.part, self.start, self.then = Ints(), Ints(), Ints()
        self.seen, self.refs, self.pool, self.entry = Ints(), Ints(), Ints(), Ints()
        for part in parts:
            if part is None:
                raise TypeError("the parts of a chain are automata")
            self.lay(part)
        self.then.at[self.then.size - 1] = self.start.at[self.start.size - 1] if loops else -1
        self.start.push(self.laid.root.size, meter)
        self.matrix.fill(len(parts), -1, meter)
        for index, (part, inclusion) in enumerate(zip(parts, inclusions)):
            if len(inclusion) == part.states**2:
                self.matrix.at[index] = self.included.size
                for byte in inclusion:
                    self.included.push(byte, meter)
        self.seen.fill(self.laid.size, 0, meter)
        self.known.reset(self.laid.root.size, meter)

    cdef int lay(self, Automaton part) except -1:
        cdef int k, ref, states = self.laid.root.size, nodes = self.laid.node_count()
        cdef Node node
        for k in range(part.node_count()):
            node = part.nodes()[k]
            self.laid.add_node(
                node.track,
                node.low + (nodes if node.low >= 0 else -states),
                node.high + (nodes if node.high >= 0 else -states),
                self.meter,
            )
        if self.laid.node_count() != nodes + part.node_count():
            raise ValueError("the parts of a chain are minimal")
        for k in range(part.root.size):
            ref = part.root.at[k]
            self.laid.root.push(ref + (nodes if ref >= 0 else -states), self.meter)
            self.laid.output.push(part.output.at[k], self.meter)
            self.part.push(self.start.size, self.meter)
            self.meter.tick()
        self.start.push(states, self.meter)
        self.then.push(self.laid.root.size, self.meter)
        return 0

    cdef Automaton run(self, int most):
        self.meter.enter()
        self.explore(most)
        self.meter.leave()
        return self.made if self.entry.size <= most else None

    cdef int explore(self, int most) except -1 nogil:
        cdef int k, entry
        self.refs.push(~0, self.meter)
        self.resolve()
        while self.made.root.size < self.entry.size <= most:
            entry = self.entry.at[self.made.root.size]
            self.refs.size = self.pool.at[entry]
            for k in range(self.refs.size):
                self.refs.at[k] = self.laid.root.at[~self.pool.at[entry + 2 + k]]
            self.made.root.push(self.resolve(), self.meter)
        return 0

    cdef int tidy(self) except -1 nogil:
        """Begin the runs that are due, and drop those that cannot affect the answer.

        A run that accepts for good starts the next part everywhere, so nothing that a run of its
        own part or an earlier one does can add a word.
        """
        cdef int ref, state, k = 0, size = 0, settled = -1
        cdef bint leaves = True
        cdef int* seen = self.seen.at + self.laid.root.size
        self.stamp += 1
        for k in range(self.refs.size):
            leaves &= self.refs.at[k] < 0
        k = 0
        while k < self.refs.size:
            ref, state = self.refs.at[k], ~self.refs.at[k]
            k += 1
            self.meter.tick()
            if seen[ref] == self.stamp:
                continue
            seen[ref] = self.stamp
            if ref < 0 and self.laid.root.at[state] == ref:
                if not self.laid.output.at[state]:
                    continue
                settled = max(settled, state)
            self.refs.at[size] = ref
            size += 1
            if leaves and self.laid.output.at[state] and self.then.at[self.part.at[state]] >= 0:
                self.refs.push(~self.then.at[self.part.at[state]], self.meter)
        sort(self.refs.at, size)  # later parts first
        if leaves and settled >= 0:
            if self.part.at[settled] + 1 >= self.least:
                size = 0
            while size and self.part.at[~self.refs.at[size - 1]] <= self.part.at[settled]:
                size -= 1
            self.refs.at[size] = ~settled
            size += 1
        self.refs.size = size
        if leaves and self.copies:
            self.drop_other_copies()
        if leaves and self.included.size:
            self.drop_included()
        return 0

    cdef void drop_other_copies(self) noexcept nogil:
        """Of the runs in one state of different copies, keep the one that allows the most."""
        cdef int k, place, state, size = self.refs.size
        self.stamp += 1
        for k in range(size):
            place = k if self.loops else size - 1 - k
            state = ~self.refs.at[place]
            if self.loops or self.part.at[state] + 1 >= self.least:
                state -= self.start.at[self.part.at[state]]
                if self.seen.at[state] == self.stamp:
                    self.refs.at[place] = NONE
                self.seen.at[state] = self.stamp
        self.close_gaps()

    cdef int drop_included(self) except -1 nogil:
        cdef int k, other, first = 0, states = 0, group = 0, part = -1
        cdef int* row
        for k in range(self.refs.size):
            if part != self.part.at[~self.refs.at[k]]:  # the runs of one part are neighbours
                group, part = k, self.part.at[~self.refs.at[k]]
                first, states = self.start.at[part], self.start.at[part + 1] - self.start.at[part]
            if self.matrix.at[part] < 0:
                continue
            row = self.included.at + self.matrix.at[part] + (~self.refs.at[k] - first) * states
            for other in range(group, min(group + states, self.refs.size)):
                if first <= ~self.refs.at[other] < first + states:
                    if row[~self.refs.at[other] - first]:
                        self.refs.at[k] = NONE
                        break
            self.meter.tick()
        self.close_gaps()
        return 0

    cdef void close_gaps(self) noexcept nogil:
        cdef int k, size = 0
        for k in range(self.refs.size):
            self.refs.at[size] = self.refs.at[k]
            size += self.refs.at[k] != NONE
        self.refs.size = size

    cdef int resolve(self) except NONE nogil:
        """The ref in `made` that the set stands for."""
        self.tidy()
        cdef int k, entry, size = self.refs.size, attempt = 0
        cdef uint64_t digest = size
        cdef Slot* slot
        for k in range(size):
            digest = mix(digest, self.refs.at[k])
        while True:
            slot = self.known.find(<int>digest, <int>(digest >> 32), attempt)
            entry = slot.value
            if entry == VACANT:
                break
            if self.pool.at[entry] == size:
                if memcmp(self.pool.at + entry + 2, self.refs.at, size * sizeof(int)) == 0:
                    return self.pool.at[entry + 1]
            attempt += 1
        entry = self.pool.size
        self.pool.reserve(<size_t>entry + 2 + size, self.meter)
        self.pool.size += 2 + size
        self.pool.at[entry] = size
        memcpy(self.pool.at + entry + 2, self.refs.at, size * sizeof(int))
        self.known.store(slot, Slot(<int>digest, <int>(digest >> 32), attempt, entry), self.meter)
        cdef int result = self.unfold(entry)
        self.pool.at[entry + 1] = result
        return result

    cdef int unfold(self, int entry) except NONE nogil:
        """A new state if the set holds only leaves, and else a node on its topmost track."""
        cdef int k, way, ref, track = NO_TRACK, size = self.pool.at[entry]
        cdef bint accepts = False
        cdef int[2] child
        for k in range(size):
            ref = self.pool.at[entry + 2 + k]
            track = min(track, self.laid.track(ref))
            if ref < 0 and self.laid.output.at[~ref]:
                accepts |= self.part.at[~ref] + 1 >= self.least
        if track == NO_TRACK:
            self.made.output.push(accepts, self.meter)
            self.entry.push(entry, self.meter)
            return ~(self.entry.size - 1)
        for way in range(2):
            self.refs.size = size
            for k in range(size):
                self.refs.at[k] = self.laid.branch(self.pool.at[entry + 2 + k], track, way)
            child[way] = self.resolve()
        return self.made.add_node(track, child[0], child[1], self.meter)
