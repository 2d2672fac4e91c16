# The state of a SAT solver: its clauses, a partial assignment, and unit propagation with two
# watched literals (Moskewicz et al., "Chaff", 2001). Literals are numbered as the circuit's are.

cdef enum:
    NO_CLAUSE = -1
    # A clause is a stretch of `arena`: its size, its glue, a flag, and its literals.
    GLUE = 1  # the number of decision levels in it when it was learnt; 0 if it was given
    USED = 2  # it took part in a conflict since the last reduction
    HEADER = 3

cdef enum:  # What a focused call does with a variable. It may then miss a conflict, and invents none.
    ASLEEP  # nothing
    AWAKE  # it is propagated
    IN_FOCUS  # it is decided too

cdef struct Variable:
    int level
    int reason  # the clause that implied its value, or NO_CLAUSE
    int before, after, stamp  # its place in the list of decisions.pxi; stamps fall along the list
    char negative  # its last value was false
    char model  # its value in the last model
    char mark  # used within one analysis
    char listed
    char focus

cdef struct Watches:  # a literal's stretch of `pool`, which holds pairs: a clause, and a blocker
    int start
    int size
    int room
    int value  # of the literal: 1, -1, or 0 if it has none


cdef class Propagator:
    cdef Meter meter
    cdef Ints variable_cells, literal_cells, arena, pool, trail, levels
    cdef Variable* variables
    cdef Watches* literals
    cdef int count  # of variables
    cdef int head  # of the trail: what comes before it has been propagated
    cdef bint inconsistent, focused

    def __cinit__(self, Graph graph not None, *_):
        self.meter, self.variable_cells, self.literal_cells = graph.meter, Ints(), Ints()
        self.arena, self.pool, self.trail, self.levels = Ints(), Ints(), Ints(), Ints()

    cdef int fresh(self, int more) except -1:
        """Add so many variables, and give the first one's positive literal."""
        cdef int k, first = self.count
        cdef size_t count = <size_t>first + more
        self.variable_cells.reserve(count * sizeof(Variable) // sizeof(int), self.meter)
        self.variables = <Variable*>self.variable_cells.at
        self.literal_cells.reserve(2 * count * sizeof(Watches) // sizeof(int), self.meter)
        self.literals = <Watches*>self.literal_cells.at
        self.trail.reserve(count, self.meter)
        for k in range(first, first + more):
            self.variables[k] = Variable(0, NO_CLAUSE, -1, -1, 0, True, False, 0, False, AWAKE)
            self.literals[2 * k] = self.literals[2 * k + 1] = Watches(0, 0, 0, 0)
        self.count = count
        return 2 * first

    @cython.final
    cdef inline void assign(self, int literal, int reason) noexcept:
        self.literals[literal].value, self.literals[literal ^ 1].value = 1, -1
        self.variables[literal >> 1].level = self.levels.size
        self.variables[literal >> 1].reason = reason
        self.trail.at[self.trail.size] = literal
        self.trail.size += 1

    @cython.final
    cdef inline int watch(self, int literal, int clause, int blocker) except -1:
        """A clause of two literals is watched as `~clause`: its blocker says all about it."""
        cdef Watches* own = self.literals + literal
        if own.size == own.room:
            self.pool.reserve(<size_t>self.pool.size + 2 * own.room + 8, self.meter)
            memcpy(self.pool.at + self.pool.size, self.pool.at + own.start, own.size * sizeof(int))
            own.start, own.room = self.pool.size, 2 * own.room + 8
            self.pool.size += own.room
        self.pool.at[own.start + own.size] = clause
        self.pool.at[own.start + own.size + 1] = blocker
        own.size += 2
        return 0

    @cython.final
    cdef int store(self, int* literals, int size, int glue) except -1:
        """Keep a clause of two literals or more, and watch the first two."""
        cdef int clause = self.arena.size
        self.arena.reserve(<size_t>clause + HEADER + size, self.meter)
        cdef int* cells = self.arena.at + clause
        cells[0], cells[GLUE], cells[USED] = size, glue, False
        memcpy(cells + HEADER, literals, size * sizeof(int))
        self.arena.size += HEADER + size
        self.watch(literals[0], ~clause if size == 2 else clause, literals[1])
        self.watch(literals[1], ~clause if size == 2 else clause, literals[0])
        return clause

    @cython.final
    cdef int propagate(self) except -2:
        """Gives a clause that is false, or NO_CLAUSE."""
        cdef Watches* literals = self.literals
        cdef int false, start, read, write, end, clause, blocker, k, size, conflict = NO_CLAUSE
        cdef int* members
        cdef int* watches
        cdef bint focused = self.focused and self.levels.size
        while self.head < self.trail.size and conflict == NO_CLAUSE:
            false = self.trail.at[self.head] ^ 1
            self.head += 1
            start, end, read, write = literals[false].start, literals[false].size, 0, 0
            self.meter.spend(1 + end // 4)
            watches = self.pool.at + start
            while read < end:
                clause, blocker = watches[read], watches[read + 1]
                read += 2
                if literals[blocker].value <= 0 and conflict == NO_CLAUSE:
                    if clause >= 0:
                        members, size = self.arena.at + clause + HEADER, self.arena.at[clause]
                        blocker = members[0] ^ members[1] ^ false
                        if literals[blocker].value <= 0:
                            k = 2
                            while k < size and literals[members[k]].value < 0:
                                k += 1
                            if k < size:  # that literal is watched in place of the false one
                                members[0], members[1], members[k] = blocker, members[k], false
                                self.watch(members[1], clause, blocker)
                                watches = self.pool.at + start
                                continue
                    if literals[blocker].value < 0:
                        conflict = max(clause, ~clause)
                    elif literals[blocker].value == 0 and not (focused and self.variables[blocker >> 1].focus == ASLEEP):
                        self.assign(blocker, max(clause, ~clause))
                watches[write], watches[write + 1] = clause, blocker
                write += 2
            literals[false].size = write
        return conflict

    @cython.final
    cdef int reduce(self) except -1:
        """At level 0, once all is propagated: drop what is satisfied, and what was learnt in vain."""
        cdef Ints old = self.arena
        cdef int k, size, place = 0
        cdef int* cells
        cdef bint kept
        self.arena = Ints()
        for k in range(2 * self.count):
            self.literals[k].size = 0
        while place < old.size:
            cells, size = old.at + place, 0
            place += HEADER + cells[0]
            kept = cells[GLUE] <= 2 or cells[USED] or 4 * <long long>place > 3 * <long long>old.size
            for k in range(HEADER, HEADER + cells[0]):
                kept &= self.literals[cells[k]].value <= 0
                if self.literals[cells[k]].value == 0:
                    cells[HEADER + size] = cells[k]
                    size += 1
            if kept:
                self.store(cells + HEADER, size, cells[GLUE])
            self.meter.spend(4)
        return 0
