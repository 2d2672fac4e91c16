# Conflict-driven clause learning under assumptions, after Eén and Sörensson, "An extensible
# SAT-solver" (2003). Sweeping and IC3 ask very many easy questions, so what counts here is that a
# solver costs next to nothing to make, to load and to call. It does no preprocessing.

cdef enum:
    UNKNOWN = 2  # beside False and True
    RESTART_UNIT = 100  # conflicts
    FIRST_REDUCTION = 2000  # conflicts
    DEEPEST_REASON = 64  # in the minimisation of a learnt clause
    # Marks of variables
    IN_CLAUSE = 1
    IMPLIED = 2  # by the literals of the clause
    NOT_IMPLIED = 3


cdef class Solver(Decider):
    cdef Ints marked, learnt, assumptions
    cdef NodeMap failed  # after an answer of False: the assumptions that it rests on
    cdef bint keeps_model  # a new model does not replace the last one
    cdef long long conflicts, next_reduction, reductions

    def __cinit__(self, Graph graph not None, *_):
        self.marked, self.learnt, self.assumptions = Ints(), Ints(), Ints()
        self.failed, self.next_reduction = NodeMap(graph), FIRST_REDUCTION

    @cython.final
    cdef int require(self, int* literals, int size) except -1:
        """Add a clause."""
        cdef int k, literal, kept = 0
        cdef bint satisfied = self.inconsistent
        cdef Variable* variable
        self.backtrack(0)
        self.meter.spend(4 * size)
        self.learnt.reserve(size + 1, self.meter)
        for k in range(size):
            literal, variable = literals[k], self.variables + (literals[k] >> 1)
            satisfied |= self.literals[literal].value > 0 or variable.mark == 2 - (literal & 1)
            if self.literals[literal].value == 0 and not variable.mark:
                variable.mark, self.learnt.at[kept] = 1 + (literal & 1), literal
                kept += 1
        for k in range(kept):
            self.variables[self.learnt.at[k] >> 1].mark = 0
        if satisfied:
            return 0
        if kept == 0:
            self.inconsistent = True
        elif kept == 1:
            self.assign(self.learnt.at[0], NO_CLAUSE)
        else:
            self.store(self.learnt.at, kept, 0)
            for k in range(kept):
                self.enlist(self.learnt.at[k] >> 1)
        return 0

    @cython.final
    cdef int require_few(self, int a, int b=-1, int c=-1, int d=-1) except -1:
        cdef int[4] literals = [a, b, c, d]
        return self.require(literals, 1 + (b >= 0) + (c >= 0) + (d >= 0))

    @cython.final
    cdef int search(self, long long conflicts) except -1:
        """Is there a model with the `assumptions`? After so many conflicts the answer is UNKNOWN."""
        cdef long long last = self.conflicts + conflicts, restart = self.conflicts
        cdef int conflict, literal, k, u = 1, v = 1
        self.backtrack(0)
        self.failed.clear()
        self.cursor = self.front
        while not self.inconsistent:
            conflict = self.propagate()
            if conflict != NO_CLAUSE:
                self.conflicts += 1
                self.inconsistent = self.levels.size == 0
                if self.inconsistent:
                    self.derive(conflict, 0)
                else:
                    self.learn(conflict)
            elif self.conflicts > last:
                return UNKNOWN
            elif self.conflicts >= restart + RESTART_UNIT * v:
                self.backtrack(0)
                restart = self.conflicts
                if (u & -u) == v:  # v goes through Luby's sequence
                    u, v = u + 1, 1
                else:
                    v *= 2
            elif self.conflicts >= self.next_reduction and self.levels.size == 0:
                self.reduce()
                self.reductions += 1
                self.next_reduction = self.conflicts + FIRST_REDUCTION + 300 * self.reductions
            else:
                if self.levels.size < self.assumptions.size:
                    literal = self.assumptions.at[self.levels.size]
                    if self.literals[literal].value < 0:
                        self.blame(literal)
                        return False
                else:
                    literal = self.decision()
                    if literal < 0:
                        for k in range(0 if self.keeps_model else self.trail.size):
                            self.variables[self.trail.at[k] >> 1].model = not self.trail.at[k] & 1
                        return True
                self.levels.push(self.trail.size, self.meter)
                if self.literals[literal].value == 0:
                    self.assign(literal, NO_CLAUSE)
        return False

    @cython.final
    cdef inline bint in_model(self, int literal) noexcept:
        return self.variables[literal >> 1].model != (literal & 1)

    @cython.final
    cdef inline bint in_core(self, int literal) noexcept:
        return self.failed.get(literal, 0) >> (literal & 1) & 1

    @cython.final
    cdef int learn(self, int conflict) except -1:
        """Resolve up to the first unique implication point, jump back, and assert the result."""
        cdef Ints learnt = self.learnt
        cdef int k, literal, pivot = -1, unresolved = 0, place = self.trail.size
        cdef int kept = 1, level = 0, first = conflict
        cdef uint64_t levels = 0
        cdef Variable* variable
        learnt.size = 0
        learnt.push(0, self.meter)
        while pivot < 0 or unresolved:
            self.arena.at[conflict + USED] = True
            for k in range(self.arena.at[conflict]):
                literal = self.arena.at[conflict + HEADER + k]
                variable = self.variables + (literal >> 1)
                if variable.level and not variable.mark:
                    self.set_mark(literal >> 1, IN_CLAUSE)
                    if variable.level == self.levels.size:
                        unresolved += 1
                    else:
                        learnt.push(literal, self.meter)
            place -= 1
            while not self.variables[self.trail.at[place] >> 1].mark:
                place -= 1
            pivot = self.trail.at[place]
            conflict = self.variables[pivot >> 1].reason
            unresolved -= 1
        learnt.at[0] = pivot ^ 1
        self.promote(self.marked)
        for k in range(1, learnt.size):
            literal = learnt.at[k]
            if not self.is_implied(literal >> 1, 0):
                variable = self.variables + (literal >> 1)
                levels |= <uint64_t>1 << (variable.level & 63)
                learnt.at[kept] = literal
                if variable.level > level:  # the second watch is the literal that was set last
                    level, learnt.at[kept], learnt.at[1] = variable.level, learnt.at[1], literal
                kept += 1
        self.meter.spend(4 * self.marked.size)
        self.clear_marks()
        self.derive(first, kept)
        self.backtrack(level)
        conflict = NO_CLAUSE if kept == 1 else self.store(learnt.at, kept, 1 + ones_in(levels))
        self.assign(pivot ^ 1, conflict)
        return 0

    cdef int derive(self, int conflict, int size) except -1:
        """For a solver that keeps a proof: so many literals of `learnt` follow from the conflict."""
        return 0

    @cython.final
    cdef bint is_implied(self, int index, int depth) except -1:
        """Do the other literals of the learnt clause imply this variable's value?"""
        cdef int k, other, reason = self.variables[index].reason
        cdef bint implied = reason != NO_CLAUSE and depth < DEEPEST_REASON
        for k in range(self.arena.at[reason] if implied else 0):
            other = self.arena.at[reason + HEADER + k] >> 1
            if other != index and self.variables[other].level:
                if not self.variables[other].mark:
                    self.set_mark(other, IMPLIED if self.is_implied(other, depth + 1) else NOT_IMPLIED)
                if self.variables[other].mark == NOT_IMPLIED:
                    return False
        return implied

    @cython.final
    cdef int blame(self, int assumption) except -1:
        """Find the assumptions that have made this one false."""
        cdef int k, place, literal, other, reason
        self.failed.put(assumption, 1 << (assumption & 1))
        self.set_mark(assumption >> 1, IN_CLAUSE)
        for place in reversed(range(self.levels.at[0] if self.levels.size else self.trail.size, self.trail.size)):
            literal = self.trail.at[place]
            if self.variables[literal >> 1].mark:
                reason = self.variables[literal >> 1].reason
                if reason == NO_CLAUSE:
                    self.failed.put(literal, self.failed.get(literal, 0) | 1 << (literal & 1))
                    continue
                for k in range(self.arena.at[reason]):
                    other = self.arena.at[reason + HEADER + k] >> 1
                    if not self.variables[other].mark:
                        self.set_mark(other, IN_CLAUSE)
        self.clear_marks()
        return 0

    @cython.final
    cdef inline int set_mark(self, int index, char mark) except -1:
        self.variables[index].mark = mark
        return self.marked.push(index, self.meter)

    @cython.final
    cdef inline void clear_marks(self) noexcept:
        while self.marked.size:
            self.variables[pop(self.marked)].mark = 0
