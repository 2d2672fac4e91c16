# What a construction needs from outside: memory, chances to be stopped, and the GIL.

cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    static void use_huge_pages(void* block, size_t size) {
        size_t skew = (size_t)block % 4096;
        madvise((char*)block - skew, size + skew, MADV_HUGEPAGE);
    }
    #else
    #define use_huge_pages(block, size)
    #endif
    #ifdef __GNUC__
    #define prefetch __builtin_prefetch
    #else
    #define prefetch(address)
    #endif
    """
    void use_huge_pages(void* block, size_t size) nogil
    void prefetch(const void* address) nogil
    void* PyEval_SaveThread() nogil
    void PyEval_RestoreThread(void* thread) nogil

cdef enum:
    TICKS_WITH_GIL = 1 << 16
    TICKS_PER_POLL = 1 << 17
    LARGE_BLOCK = 1 << 20  # bytes; smaller blocks are taken without asking
    HUGE_BLOCK = 1 << 22
    MOST_ITEMS = 1 << 30  # keeps every index, and the sum of two, inside an int


@cython.final
cdef class Meter:
    """Between `enter` and `leave` only nogil functions may be called.

    The GIL is given up there at the first poll, and no sooner: getting it back from a busy thread
    takes milliseconds, which is far longer than most constructions. Whoever raises must `leave`.
    """

    cdef object poll
    cdef long fuel  # ticks to the next poll
    cdef bint inside
    cdef void* thread  # set while the GIL is given up

    def __cinit__(self, poll):
        self.poll, self.fuel = poll, TICKS_WITH_GIL

    cdef inline void enter(self) noexcept:
        self.inside = True

    cdef inline void leave(self) noexcept nogil:
        if self.thread != NULL:
            PyEval_RestoreThread(self.thread)
        self.inside, self.thread = False, NULL

    cdef int ask(self, size_t extra) except -1 nogil:
        cdef bint inside = self.inside
        self.leave()
        with gil:
            self.poll(extra)
        self.fuel = TICKS_PER_POLL
        if inside:
            self.inside, self.thread = True, PyEval_SaveThread()
        return 0

    cdef inline int tick(self) except -1 nogil:
        return self.spend(1)

    cdef inline int spend(self, int ticks) except -1 nogil:
        self.fuel -= ticks
        return self.ask(0) if self.fuel < 0 else 0

    cdef int exhausted(self) except -1 nogil:
        self.leave()
        with gil:
            raise MemoryError

    cdef void* resize(self, void* block, size_t held, size_t items, size_t each) except NULL nogil:
        """Grow a block of `held` items to `items`. On failure the old block stays valid."""
        if items > MOST_ITEMS:
            self.exhausted()
        if items * each >= LARGE_BLOCK:
            self.ask((items - held) * each)
        block = realloc(block, items * each)
        if block == NULL:
            self.exhausted()
        if items * each >= HUGE_BLOCK:
            use_huge_pages(block, items * each)
        return block
