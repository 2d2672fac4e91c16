# Boolean functions of the tracks, as reduced ordered BDDs. The leaves are ~0 and ~1.

cdef enum:
    NO = -1
    YES = -2
    MOST_DEPTH = 12000  # of the recursion, since these diagrams may have any number of tracks


@cython.final
cdef class Diagrams:
    cdef Automaton store  # only its nodes are used
    cdef Meter meter
    cdef Table unique, computed

    def __cinit__(self, poll):
        self.store, self.meter = Automaton(), Meter(poll)
        self.unique, self.computed = Table(), Table()
        self.unique.reset(0, self.meter)
        self.computed.reset(0, self.meter)

    def variable(self, int track):
        if not 0 <= track < MOST_ITEMS:
            raise ValueError("there is no such track")
        return self.node(track, NO, YES)

    def choose(self, test, then, otherwise):
        cdef int f = self.checked(test), g = self.checked(then), h = self.checked(otherwise)
        self.meter.enter()
        self.forget()
        cdef int result = self.ite(f, g, h, 0)
        self.meter.leave()
        return result

    cdef int checked(self, int ref) except NONE:
        if not YES <= ref < self.store.node_count():
            raise ValueError("there is no such diagram")
        return ref

    cdef inline int forget(self) except -1 nogil:
        """Keep the results that are remembered in proportion to the nodes."""
        if self.computed.count > 4096 + self.unique.count:
            self.computed.reset(self.computed.count, self.meter)
        return 0

    cdef inline int node(self, int track, int low, int high) except NONE nogil:
        if low == high:
            return low
        cdef Slot* slot = self.unique.find(low, high, track)
        cdef int result = slot.value
        if result == VACANT:
            result = self.store.add_node(track, low, high, self.meter)
            self.unique.store(slot, Slot(low, high, track, result), self.meter)
        return result

    cdef int ite(self, int f, int g, int h, int depth) except NONE nogil:
        g, h = YES if g == f else g, NO if h == f else h
        if f < 0 or g == h:
            return g if f == YES else h
        if g == YES and h == NO:
            return f
        cdef int result = self.computed.find(f, g, h).value
        if result != VACANT:
            return result
        if depth > MOST_DEPTH:
            self.meter.exhausted()
        cdef int track = min(self.store.track(f), self.store.track(g), self.store.track(h))
        cdef Node x = self.store.split(f, track)
        cdef Node y = self.store.split(g, track), z = self.store.split(h, track)
        cdef int low = self.ite(x.low, y.low, z.low, depth + 1)
        result = self.node(track, low, self.ite(x.high, y.high, z.high, depth + 1))
        self.computed.store(self.computed.find(f, g, h), Slot(f, g, h, result), self.meter)
        return result
