# Removing variable 0, called y, by following every place where it could stand.
#
# A state of the result is a vector: whether x has been passed; the *main* run, which has not placed
# y yet; and one *thread* for each position where y was placed, nearest to x first. The word is
# accepted when the first thread whose output is not 0 has output 1. A thread *hits* on the suffixes
# where its output is not 0, so it is useless behind one that hits on the same suffixes, or on all.
# When no output is 2 the order does not matter, and the threads are a sorted set.
#
# The same vectors, holding nodes in place of states, memoise the walk through the diagrams.

cdef enum Side:
    ANYWHERE  # y may stand anywhere, and there is no x
    LEFT
    RIGHT

cdef enum:  # the layout of a vector
    PASSED = 0
    MAIN = 1
    THREADS = 2

cdef enum:  # a thread's fate, if it is already settled
    UNSETTLED = 0
    NEVER_HITS = 1
    ALWAYS_HITS = 2


cdef int compare_ints(const void* a, const void* b) noexcept nogil:
    return ((<int*>a)[0] > (<int*>b)[0]) - ((<int*>a)[0] < (<int*>b)[0])


cdef inline void sort(int* items, int size) noexcept nogil:
    cdef int k, place, item
    if size > 24:
        qsort(items, size, sizeof(int), compare_ints)
        return
    for k in range(1, size):
        item, place = items[k], k
        while place and items[place - 1] > item:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


@cython.final
cdef class Subsets:
    cdef Automaton body, made
    cdef Meter meter
    cdef Side side
    cdef bint strict, ordered
    cdef Ints kind, fate  # state -> its class by where it hits; its fate
    cdef Ints seen  # node, or node count + class -> the stamp of the last vector that had it
    cdef int stamp
    cdef Ints vector  # the one being built
    cdef Ints pool  # for each vector met: its size, its ref in `made`, its items
    cdef Table known  # (hash, hash, attempt) -> index in `pool`
    cdef Ints entry  # state of `made` -> index in `pool`

    def __cinit__(self, Automaton body, Side side, bint strict, Meter meter):
        cdef int k
        self.body, self.side, self.strict, self.meter = body, side, strict, meter
        self.made, self.known, self.kind, self.fate = Automaton(), Table(), Ints(), Ints()
        self.seen, self.vector, self.pool, self.entry = Ints(), Ints(), Ints(), Ints()
        for k in range(body.root.size):
            self.ordered |= body.output.at[k] > 1
        if side == ANYWHERE and self.ordered:
            raise ValueError("a projection needs outputs 0 and 1")
        for k in range(0 if side == ANYWHERE else body.node_count()):
            if 0 < body.nodes()[k].track < LETTER:
                raise ValueError("the nearest position is sought for one variable only")
        self.classify()
        self.seen.fill(body.size, 0, meter)
        self.known.reset(body.size, meter)

    cdef int classify(self) except -1:
        cdef int k, ref, low, high, states = self.body.root.size
        cdef Ints hits = Ints(), uniform = Ints()
        cdef Partition partition
        cdef Node node
        for k in range(states):
            hits.push(self.body.output.at[k] != 0, self.meter)
            self.kind.push(k, self.meter)
        if self.ordered:
            partition = Partition(self.body, self.meter)
            self.meter.enter()
            partition.refine(hits.at)
            self.meter.leave()
            self.kind = partition.block
        for k in range(self.body.node_count()):  # the one class under each node, or -1
            node = self.body.nodes()[k]
            low = self.kind.at[~node.low] if node.low < 0 else uniform.at[node.low]
            high = self.kind.at[~node.high] if node.high < 0 else uniform.at[node.high]
            uniform.push(low if low == high else -1, self.meter)
        self.fate.fill(states, UNSETTLED, self.meter)
        for k in range(states):
            ref = self.body.root.at[k]
            if self.kind.at[k] == (self.kind.at[~ref] if ref < 0 else uniform.at[ref]):
                self.fate.at[k] = ALWAYS_HITS if hits.at[k] else NEVER_HITS
        return 0

    cdef Automaton run(self):
        self.meter.enter()
        self.explore()
        self.meter.leave()
        return self.made

    cdef int explore(self) except -1 nogil:
        cdef int entry, root, marked
        self.vector.push(self.side == ANYWHERE, self.meter)
        self.vector.push(~0, self.meter)
        self.resolve()
        while self.made.root.size < self.entry.size:
            entry = self.entry.at[self.made.root.size]
            if self.pool.at[entry + 2 + PASSED]:
                root = self.advance(entry, True, self.side != LEFT)
            else:
                root = self.advance(entry, False, self.side == LEFT)
                marked = self.advance(entry, True, not self.strict)
                root = self.made.add_node(0, root, marked, self.meter)
            self.made.root.push(root, self.meter)
        return 0

    cdef inline int step(self, int leaf, bint placed) noexcept nogil:
        return self.body.branch(self.body.root.at[~leaf], 0, placed)

    cdef int advance(self, int entry, bint passed, bint spawn) except NONE nogil:
        """The diagram of the state's successors, with or without a thread that starts here."""
        cdef int k, size = self.pool.at[entry]
        cdef int* items = self.pool.at + entry + 2
        cdef int main = items[MAIN]
        cdef bint ends = main == NONE or (passed and self.side == LEFT)
        spawn = spawn and main != NONE
        self.vector.size = 0
        self.vector.push(passed, self.meter)
        self.vector.push(NONE if ends else self.step(main, False), self.meter)
        if spawn and self.side == LEFT:
            self.vector.push(self.step(main, True), self.meter)
        for k in range(THREADS, size):
            self.vector.push(self.step(items[k], False), self.meter)
        if spawn and self.side != LEFT:
            self.vector.push(self.step(main, True), self.meter)
        return self.resolve()

    cdef void tidy(self) noexcept nogil:
        """Drop the runs that cannot affect the answer."""
        cdef int* items = self.vector.at
        cdef int k, ref, key, fate, size = THREADS
        if items[MAIN] != NONE and items[MAIN] < 0 and self.fate.at[~items[MAIN]] == NEVER_HITS:
            items[MAIN] = NONE
        self.stamp += 1
        for k in range(THREADS, self.vector.size):
            ref = key = items[k]
            fate = UNSETTLED
            if ref < 0:
                key, fate = self.body.node_count() + self.kind.at[~ref], self.fate.at[~ref]
            if fate == NEVER_HITS or self.seen.at[key] == self.stamp:
                continue
            self.seen.at[key] = self.stamp
            if fate == ALWAYS_HITS and not self.ordered:
                size = THREADS
            items[size] = ref
            size += 1
            if fate == ALWAYS_HITS:
                if not (self.ordered and self.side == LEFT):  # only there do new threads go first
                    items[MAIN] = NONE
                break
        self.vector.size = size
        if not self.ordered:
            sort(items + THREADS, size - THREADS)

    cdef int resolve(self) except NONE nogil:
        """The ref in `made` that the vector stands for."""
        self.tidy()
        cdef int k, entry, size = self.vector.size, attempt = 0
        cdef uint64_t code = size
        cdef Slot* slot
        for k in range(size):
            code = mix(code, self.vector.at[k])
            self.meter.tick()
        while True:
            slot = self.known.find(<int>code, <int>(code >> 32), attempt)
            entry = slot.value
            if entry == VACANT:
                break
            if self.pool.at[entry] == size:
                if memcmp(self.pool.at + entry + 2, self.vector.at, size * sizeof(int)) == 0:
                    return self.pool.at[entry + 1]
            attempt += 1
        entry = self.pool.size
        self.pool.reserve(<size_t>entry + 2 + size, self.meter)
        self.pool.size += 2 + size
        self.pool.at[entry] = size
        memcpy(self.pool.at + entry + 2, self.vector.at, size * sizeof(int))
        self.known.store(slot, Slot(<int>code, <int>(code >> 32), attempt, entry), self.meter)
        cdef int result = self.unfold(entry)
        self.pool.at[entry + 1] = result
        return result

    cdef int unfold(self, int entry) except NONE nogil:
        """A new state if the vector holds only leaves, and else a node on its topmost track."""
        cdef int k, way, track = NO_TRACK, size = self.pool.at[entry]
        cdef int* items = self.pool.at + entry + 2
        cdef int[2] child
        for k in range(MAIN, size):
            track = min(track, self.body.track(items[k]))
        if track == NO_TRACK:
            self.made.output.push(self.accepts(items, size), self.meter)
            self.entry.push(entry, self.meter)
            return ~(self.entry.size - 1)
        for way in range(2):
            items = self.pool.at + entry + 2  # the pool may have moved
            self.vector.size = size
            self.vector.at[PASSED] = items[PASSED]
            for k in range(MAIN, size):
                self.vector.at[k] = self.body.branch(items[k], track, way)
            child[way] = self.resolve()
        return self.made.add_node(track - (track < LETTER), child[0], child[1], self.meter)

    cdef bint accepts(self, int* items, int size) noexcept nogil:
        cdef int k, output
        for k in range(THREADS, size if items[PASSED] else 0):
            output = self.body.output.at[~items[k]]
            if output:
                return output == 1
        return False
