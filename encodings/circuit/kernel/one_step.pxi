# The queries of IC3.

cdef long long NO_LIMIT = 1LL << 60


@cython.final
cdef class StepSolver(Solver):
    """One step of a one-way circuit as clauses. A node's literals are the solver's too."""

    cdef Graph graph
    cdef Ints clause
    cdef int guard  # of the clause that was for one call only, or 0
    cdef readonly int retired  # the number of such clauses so far

    def __cinit__(self, Graph circuit not None, cone):
        cdef int node, earlier, now
        cdef Gate gate
        self.graph, self.clause = circuit, Ints()
        self.fresh(circuit.size)
        self.require_few(ONE)
        for node in cone:
            gate = circuit.gate(circuit.checked(node))
            if gate.op == AND:
                self.require_few(node ^ 1, gate.a)
                self.require_few(node ^ 1, gate.b)
                self.require_few(node, gate.a ^ 1, gate.b ^ 1)
        for members in circuit.exclusive:
            earlier = ZERO  # one of the earlier members holds
            for node in members:
                now = self.fresh(1)
                self.require_few(earlier ^ 1, circuit.checked(node) ^ 1)
                self.require_few(earlier ^ 1, now)
                self.require_few(node ^ 1, now)
                earlier = now

    cdef inline int known(self, int literal) except -1:
        if not 0 <= literal < 2 * self.count:
            raise IndexError(f"the solver has no literal {literal}")
        return literal

    def switch(self):
        return self.fresh(1)

    cpdef exclude(self, cube, int switch=ONE):
        self.clause.size = 0
        self.clause.push(self.known(switch) ^ 1, self.meter)
        for literal in cube:
            self.clause.push(self.known(literal) ^ 1, self.meter)
        self.require(self.clause.at, self.clause.size)

    cdef int begin(self, excluded) except -1:
        """Start the assumptions of a call, during which a cube may be excluded."""
        self.assumptions.size = 0
        if self.guard:
            self.require_few(self.guard ^ 1)
            self.guard, self.retired = 0, self.retired + 1
        if excluded is not None:
            self.guard = self.fresh(1)
            self.exclude(excluded, self.guard)
            self.assumptions.push(self.guard, self.meter)
        return 0

    def solve(self, assumptions, excluded=None):
        self.begin(excluded)
        for literal in assumptions:
            self.assumptions.push(self.known(literal), self.meter)
        return <bint>self.search(NO_LIMIT)

    def core(self, literals):
        return [literal for literal in literals if self.in_core(literal)]

    def model(self, nodes):
        cdef int node
        return [node if self.in_model(self.known(node)) else node ^ 1 for node in nodes]

    def consecution(self, list cube, int switch):
        """None if a step from outside the cube can enter it. Else a part for which none can.

        The part has a positive literal if the cube has one, so that it leaves out the first state.
        """
        cdef int k, literal, positive = -1
        cdef bint has_positive = False
        self.begin(cube)
        self.assumptions.push(self.known(switch), self.meter)
        for literal in cube:
            self.assumptions.push(self.known(self.graph.next(literal)), self.meter)
        if self.search(NO_LIMIT):
            return None
        part = []
        for k, literal in enumerate(cube):
            if self.in_core(self.assumptions.at[2 + k]):
                part.append(literal)
                has_positive |= not literal & 1
            elif positive < 0 and not literal & 1:
                positive = literal
        return frozenset(part if has_positive or positive < 0 else [*part, positive])
