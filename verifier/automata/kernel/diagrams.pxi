# Boolean functions of the tracks, as reduced ordered BDDs. The leaves are ~0 and ~1.

cdef enum:
    NO = -1
    YES = -2
    MOST_DEPTH = 12000  # of the recursion, since these diagrams may have any number of tracks


@cython.final
cdef class Diagrams:
    cdef Automaton store  # only its nodes are used
    cdef Meter meter
    cdef Ints unique  # the nodes, placed by hash; -1 is vacant
    cdef Ints computed  # a slot for each hash: the last `ite` that had it

    def __cinit__(self, poll):
        self.store, self.meter = Automaton(), Meter(poll)
        self.unique, self.computed = Ints(), Ints()
        self.rehash(4096)

    def variable(self, int track):
        if not 0 <= track < MOST_ITEMS:
            raise ValueError("there is no such track")
        return self.node(track, NO, YES)

    def choose(self, test, then, otherwise):
        cdef int f = self.checked(test), g = self.checked(then), h = self.checked(otherwise)
        self.meter.enter()
        cdef int result = self.ite(f, g, h, 0)
        self.meter.leave()
        return result

    cdef int checked(self, int ref) except NONE:
        if not YES <= ref < self.store.node_count():
            raise ValueError("there is no such diagram")
        return ref

    cdef int rehash(self, size_t size) except -1 nogil:
        cdef int k
        self.computed.reserve(size, self.meter)
        self.unique.fill(size, -1, self.meter)
        self.computed.fill(size, VACANT, self.meter)
        for k in range(self.store.node_count()):
            self.place(self.store.nodes()[k])[0] = k
        return 0

    cdef inline int* place(self, Node node) noexcept nogil:
        cdef size_t index = place_of(node.low, node.high, node.track)
        cdef int* slot
        while True:
            slot = self.unique.at + (index & (self.unique.size - 1))
            if slot[0] < 0 or not memcmp(self.store.nodes() + slot[0], &node, sizeof(Node)):
                return slot
            index += 1

    cdef inline Slot* cached(self, int f, int g, int h) noexcept nogil:
        return <Slot*>self.computed.at + (place_of(f, g, h) & (self.computed.size // 4 - 1))

    cdef inline int node(self, int track, int low, int high) except NONE nogil:
        if low == high:
            return low
        if 2 * self.store.node_count() > self.unique.size:
            self.rehash(2 * <size_t>self.unique.size)
        cdef int* slot = self.place(Node(track, low, high))
        if slot[0] < 0:
            slot[0] = self.store.add_node(track, low, high, self.meter)
        return slot[0]

    cdef int ite(self, int f, int g, int h, int depth) except NONE nogil:
        g, h = YES if g == f else g, NO if h == f else h
        if f < 0 or g == h:
            return g if f == YES else h
        if g == YES and h == NO:
            return f
        cdef Slot* slot = self.cached(f, g, h)
        if slot.a == f and slot.b == g and slot.c == h:
            return slot.value
        self.meter.tick()
        if depth > MOST_DEPTH:
            self.meter.exhausted()
        cdef int track = min(self.store.track(f), self.store.track(g), self.store.track(h))
        cdef Node x = self.store.split(f, track)
        cdef Node y = self.store.split(g, track), z = self.store.split(h, track)
        cdef int low = self.ite(x.low, y.low, z.low, depth + 1)
        cdef int result = self.node(track, low, self.ite(x.high, y.high, z.high, depth + 1))
        self.cached(f, g, h)[0] = Slot(f, g, h, result)
        return result
