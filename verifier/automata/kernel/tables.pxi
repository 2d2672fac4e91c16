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
