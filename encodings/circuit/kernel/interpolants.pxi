# Craig interpolants from a refutation (McMillan, "Interpolation and SAT-based model checking", 2003).
#
# Every clause gets a *label*. One about the gates of `b` alone has true, and any other has the
# disjunction of its literals that `b` reads. A resolvent has the conjunction of its parents' labels
# if `b` reads the pivot, and else their disjunction. The empty clause then has an interpolant.
#
# A label is a literal of the graph, or ~k for entry k of `joins`. Most labels turn out to be of no
# use, so only those below the last are made into gates.

cdef enum:
    NO_LABEL = -(1 << 30)


@cython.final
cdef class Interpolator(StepSolver):
    cdef NodeMap read  # by `b`
    cdef Ints labels  # by a clause's place in the arena
    cdef Ints units  # by variable, if it has a value at level 0: the label of that fact
    cdef Ints joins  # three for each: whether it is a conjunction, and two labels
    cdef int labelled  # of the trail: what comes before it has its entry in `units`
    cdef int last  # the label of the latest clause

    cdef int join(self, bint both, int a, int b) except NO_LABEL:
        if a == b or a == both:
            return b
        if b == both:
            return a
        if a == (not both) or b == (not both):
            return not both
        self.joins.push(both, self.meter)
        self.joins.push(a, self.meter)
        self.joins.push(b, self.meter)
        return ~(self.joins.size // 3 - 1)

    cdef int label_of(self, int clause) except NO_LABEL:
        cdef int k, literal, label = ZERO
        cdef bint own = False
        if self.labels.at[clause] == NO_LABEL:  # it was given
            for k in range(self.arena.at[clause]):
                literal = self.arena.at[clause + HEADER + k]
                if self.read.has(literal):
                    label = self.join(False, label, literal)
                else:
                    own = True
            self.labels.at[clause] = label if own else ONE
        return self.labels.at[clause]

    cdef int opened(self, int clause, int pivot) except NO_LABEL:
        """The clause's label once level 0 is resolved away. Its other variables are marked."""
        cdef int k, index, label = self.label_of(clause)
        for k in range(self.arena.at[clause]):
            index = self.arena.at[clause + HEADER + k] >> 1
            if index != pivot and not self.variables[index].level:
                label = self.join(self.read.has(2 * index), label, self.units.at[index])
            elif index != pivot and not self.variables[index].mark:
                self.set_mark(index, IMPLIED)
        return label

    cdef int derive(self, int conflict, int size) except -1:
        cdef int k, index, reason, level_end = self.levels.at[0] if self.levels.size else self.trail.size
        while self.labels.size <= self.arena.size:
            self.labels.push(NO_LABEL, self.meter)
        for k in range(self.labelled, level_end):
            index = self.trail.at[k] >> 1
            if self.variables[index].reason != NO_CLAUSE:
                self.units.at[index] = self.opened(self.variables[index].reason, index)
        self.labelled = level_end
        for k in range(size):
            self.set_mark(self.learnt.at[k] >> 1, IN_CLAUSE)
        self.last = self.opened(conflict, -1)
        for k in reversed(range(level_end, self.trail.size)):
            index = self.trail.at[k] >> 1
            if self.variables[index].mark == IMPLIED:
                reason = self.opened(self.variables[index].reason, index)
                self.last = self.join(self.read.has(2 * index), self.last, reason)
        self.meter.spend(self.trail.size)
        self.clear_marks()
        if size == 1:
            self.units.at[self.learnt.at[0] >> 1] = self.last
        elif size:
            self.labels.at[self.arena.size] = self.last  # where it is about to be stored
        return 0

    cdef int built(self) except -1:
        """The last label as a literal."""
        cdef Ints made = Ints()  # by entry: 1 if it is needed, and later its literal
        cdef int k, side
        cdef int[2] parts
        if self.last >= 0:
            return self.last
        made.fill(~self.last + 1, 0, self.meter)
        made.at[~self.last] = 1
        for k in reversed(range(made.size)):
            for side in range(2 * made.at[k]):
                if self.joins.at[3 * k + 1 + side] < 0:
                    made.at[~self.joins.at[3 * k + 1 + side]] = 1
        for k in range(made.size):
            if made.at[k]:
                for side in range(2):
                    parts[side] = self.joins.at[3 * k + 1 + side]
                    parts[side] = parts[side] if parts[side] >= 0 else made.at[~parts[side]]
                side = not self.joins.at[3 * k]
                made.at[k] = self.graph.conjoin(parts[0] ^ side, parts[1] ^ side) ^ side
        return made.at[~self.last]


def interpolant(Graph graph not None, int a, int b, long long conflicts):
    cdef Interpolator solver = Interpolator(graph, [a, b])
    if a == ZERO or a == b ^ 1:
        return a
    if b == ZERO:
        return ONE
    solver.read, solver.next_reduction = NodeMap(graph, graph.cone([b])), NO_LIMIT
    solver.labels, solver.units, solver.joins = Ints(), Ints(), Ints()
    solver.units.fill(solver.count, ONE, graph.meter)
    solver.require_few(b)
    if solver.literals[a].value == 0:
        solver.units.at[a >> 1] = a if solver.read.has(a) else ZERO
        solver.require_few(a)
    cdef int answer = solver.search(conflicts)
    if answer == UNKNOWN:
        raise TooManyConflicts
    return None if answer else solver.built()


class TooManyConflicts(Exception):
    pass
