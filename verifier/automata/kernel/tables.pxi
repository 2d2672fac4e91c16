# Growable arrays and hash tables. All memory is taken through a Meter.


@cython.final
cdef class Ints:
    cdef int* at
    cdef int size
    cdef size_t room

    def __dealloc__(self):
        free(self.at)

    cdef inline int reserve(self, size_t wanted, Meter meter) except -1 nogil:
        if wanted > self.room:
            wanted = max(wanted, self.room + self.room // 2 + 64)
            self.at = <int*>meter.resize(self.at, self.room, wanted, sizeof(int))
            self.room = wanted
        return 0

    cdef void shrink(self, int size) noexcept nogil:
        cdef void* smaller = realloc(self.at, (size + 1) * sizeof(int))
        self.size = size
        if smaller != NULL:
            self.at, self.room = <int*>smaller, size + 1

    cdef inline int push(self, int value, Meter meter) except -1 nogil:
        self.reserve(<size_t>self.size + 1, meter)
        self.at[self.size] = value
        self.size += 1
        return 0

    cdef int fill(self, size_t size, int value, Meter meter) except -1 nogil:
        cdef size_t k
        self.reserve(size, meter)
        cdef int* at = self.at
        for k in range(size):
            at[k] = value
        self.size = size
        return 0

    cdef inline int pad(self, int size, int value, Meter meter) except -1 nogil:
        while self.size < size:
            self.push(value, meter)
        return 0

    cdef int copy(self, Ints other, Meter meter) except -1 nogil:
        self.reserve(<size_t>other.size + 1, meter)
        if other.size:
            memcpy(self.at, other.at, other.size * sizeof(int))
        self.size = other.size
        return 0


cdef struct Slot:
    int a
    int b
    int c
    int value

cdef enum:
    VACANT_BYTE = 0x80
    VACANT = -2139062144  # four of those bytes, and further from 0 than any ref


cdef inline uint64_t mix(uint64_t state, int item) noexcept nogil:
    state = (state ^ <uint32_t>item) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)


cdef inline uint64_t place_of(int a, int b, int c) noexcept nogil:
    return mix(mix(<uint64_t><uint32_t>c << 32, a), b)


@cython.final
cdef class Table:
    """A map from three ints to an int, with linear probing."""

    cdef Slot* slots
    cdef size_t room  # slots allocated
    cdef size_t mask  # slots in use, less one
    cdef size_t count

    def __dealloc__(self):
        free(self.slots)

    cdef int reset(self, size_t expected, Meter meter) except -1 nogil:
        """Empty the table, in time proportional to `expected`."""
        cdef size_t size = 16
        while 2 * size < 3 * expected:
            size *= 2
        if size > self.room:
            self.slots = <Slot*>meter.resize(self.slots, self.room, size, sizeof(Slot))
            self.room = size
        memset(self.slots, VACANT_BYTE, size * sizeof(Slot))
        self.mask = size - 1
        self.count = 0
        return 0

    cdef inline void expect(self, int a, int b, int c) noexcept nogil:
        """Start fetching the key's slot."""
        prefetch(self.slots + (place_of(a, b, c) & self.mask))

    cdef inline Slot* find(self, int a, int b, int c) noexcept nogil:
        """The key's slot, or the vacant one where it belongs. Valid until the next `store`."""
        cdef size_t index = place_of(a, b, c)
        cdef Slot* slot
        while True:
            slot = self.slots + (index & self.mask)
            if slot.value == VACANT or (slot.a == a and slot.b == b and slot.c == c):
                return slot
            index += 1

    cdef inline int store(self, Slot* slot, Slot entry, Meter meter) except -1 nogil:
        slot[0] = entry
        self.count += 1
        if 3 * self.count > 2 * self.mask:
            self.grow(meter)
        return meter.tick()

    cdef int grow(self, Meter meter) except -1 nogil:
        cdef Slot* old = self.slots
        cdef size_t k, size = self.mask + 1
        self.slots = <Slot*>meter.resize(NULL, 0, 2 * size, sizeof(Slot))
        memset(self.slots, VACANT_BYTE, 2 * size * sizeof(Slot))
        self.room = 2 * size
        self.mask = 2 * size - 1
        for k in range(size):
            if old[k].value != VACANT:
                self.find(old[k].a, old[k].b, old[k].c)[0] = old[k]
        free(old)
        return 0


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
