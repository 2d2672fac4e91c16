# The queries of IC3: one step of a one-way circuit.

cdef long long NO_LIMIT = 1LL << 60


cdef class StepSolver(Solver):
    """One step of a one-way circuit as clauses. A node's literals are the solver's too."""

    cdef Graph graph
    cdef Ints clause, stack
    cdef int guard  # of the clause that was for one call only, or 0
    cdef int retired  # the number of such clauses so far

    def __cinit__(self, Graph circuit not None, roots):
        """The roots, the latches that they read and what feeds those may be asked about."""
        cdef int node, earlier, now
        self.graph, self.clause, self.stack = circuit, Ints(), Ints()
        self.fresh(circuit.size)
        self.require_few(ONE)
        self.encode(list(roots))
        for members in circuit.exclusive:
            earlier = ZERO  # one of the earlier members holds
            for node in members:
                now = self.fresh(1)
                self.require_few(earlier ^ 1, circuit.checked(node) ^ 1)
                self.require_few(earlier ^ 1, now)
                self.require_few(node ^ 1, now)
                earlier = now

    cdef int encode(self, list roots) except -1:
        """A gate that only one other reads, as part of a multiplexer or a wide `and`, gets no clauses."""
        cdef Graph graph = self.graph
        cdef Ints readers = Ints()  # by node; none once the node is part of another's clauses
        cdef Gate gate
        cdef Choice choice
        cdef int node, part, sign
        cone = graph.cone(roots)
        readers.fill(graph.size, 0, self.meter)
        for node in roots:
            readers.at[node >> 1] = 2
        for node in cone:
            gate = graph.gate(graph.checked(node))
            if gate.op >= LATCH:
                readers.at[gate.a >> 1] += 1
                readers.at[gate.b >> 1] += 1 + (gate.op == LATCH)
        for node in reversed(cone):
            gate = graph.gate(node)
            if gate.op != AND or readers.at[node >> 1] < 0:
                continue
            choice = graph.as_choice(node)
            if choice.test >= 0 and readers.at[gate.a >> 1] == readers.at[gate.b >> 1] == 1:
                readers.at[gate.a >> 1] = readers.at[gate.b >> 1] = -1
                for sign in range(2):
                    self.require_few(choice.test ^ 1, choice.then ^ sign ^ 1, node ^ sign)
                    self.require_few(choice.test, choice.otherwise ^ sign ^ 1, node ^ sign)
                    self.require_few(choice.then ^ sign ^ 1, choice.otherwise ^ sign ^ 1, node ^ sign)
                continue
            self.clause.size = 0
            self.clause.push(node, self.meter)
            self.stack.push(gate.a, self.meter)
            self.stack.push(gate.b, self.meter)
            while self.stack.size:
                part = pop(self.stack)
                gate = graph.gate(part)
                if gate.op == AND and not part & 1 and readers.at[part >> 1] == 1 and graph.as_choice(part).test < 0:
                    readers.at[part >> 1] = -1
                    self.stack.push(gate.a, self.meter)
                    self.stack.push(gate.b, self.meter)
                else:
                    self.require_few(node ^ 1, part)
                    self.clause.push(part ^ 1, self.meter)
            self.require(self.clause.at, self.clause.size)
        return 0

    @cython.final
    cdef inline int known(self, int literal) except -1:
        if not 0 <= literal < 2 * self.count:
            raise IndexError(f"the solver has no literal {literal}")
        return literal

    cdef int new_switch(self) except -1:
        """A variable that is only ever assumed. Clauses hold where it is false, so it is not decided."""
        cdef int switch = self.fresh(1)
        self.variables[switch >> 1].listed = True
        return switch

    cdef int forbid(self, Ints cube, int switch) except -1:
        cdef int k
        self.clause.size = 0
        for k in range(cube.size):
            self.clause.push(cube.at[k] ^ 1, self.meter)
        self.clause.push(switch ^ 1, self.meter)
        return self.require(self.clause.at, self.clause.size)

    cdef bint consecution(self, Ints cube, int switch, bint focused) except -1:
        """Can no step from outside the cube enter it? Then it is cut down to a part with that property.

        The part has a positive literal if the cube has one, so that it leaves out the first state.
        """
        cdef int k, literal, positive = -1, kept = 0
        cdef bint has_positive = False
        if self.guard:
            self.require_few(self.guard ^ 1)
            self.retired += 1
        self.guard, self.focused, self.assumptions.size = self.new_switch(), focused, 0
        self.forbid(cube, self.guard)
        self.assumptions.push(self.guard, self.meter)
        self.assumptions.push(switch, self.meter)
        for k in range(cube.size):
            self.assumptions.push(self.graph.feed_of(cube.at[k]), self.meter)
        if self.search(NO_LIMIT):
            return False
        for k in range(cube.size):
            literal = cube.at[k]
            if self.in_core(self.assumptions.at[2 + k]):
                cube.at[kept], kept = literal, kept + 1
                has_positive |= not literal & 1
            elif positive < 0 and not literal & 1:
                positive = literal
        if not has_positive and positive >= 0:
            cube.at[kept], kept = positive, kept + 1
        cube.size = kept
        return True

    def variable(self):
        return self.fresh(1)

    def exclude(self, literals):
        cdef Ints cube = Ints()
        for literal in literals:
            cube.push(self.known(literal), self.meter)
        self.forbid(cube, ONE)

    def solve(self, assumptions):
        self.focused, self.assumptions.size = False, 0
        for literal in assumptions:
            self.assumptions.push(self.known(literal), self.meter)
        return <bint>self.search(NO_LIMIT)

    def core(self, literals):
        return [literal for literal in literals if self.in_core(literal)]

    def model(self, nodes):
        cdef int node
        return [node if self.in_model(self.known(node)) else node ^ 1 for node in nodes]
