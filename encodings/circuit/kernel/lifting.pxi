# From one state of a model to a cube of states that all do the same: justification, as in ATPG.


@cython.final
cdef class Lifter:
    cdef Graph graph
    cdef Ints values, needed  # by node
    cdef Ints stateful  # by node: it reads a latch

    def __cinit__(self, Graph graph not None):
        cdef Gate gate
        cdef int k
        self.graph, self.values, self.needed, self.stateful = graph, Ints(), Ints(), Ints()
        self.values.fill(graph.size, False, graph.meter)
        self.needed.fill(graph.size, False, graph.meter)
        self.stateful.fill(graph.size, False, graph.meter)
        for k in range(self.stateful.size):
            gate = graph.gate(2 * k)
            self.stateful.at[k] = gate.op == LATCH or (
                gate.op == AND and self.stateful.at[gate.a >> 1] | self.stateful.at[gate.b >> 1]
            )

    cdef inline bint holds(self, int literal) noexcept:
        return self.values.at[literal >> 1] != (literal & 1)

    cdef inline int cost(self, int literal) noexcept:
        return self.stateful.at[literal >> 1] and not self.needed.at[literal >> 1]

    cdef Ints lifted(self, Solver solver, Ints nodes, list wanted):
        """The latches of the solver's model that, with its inputs, make these literals true.

        `nodes` has all that they read, in order.
        """
        cdef Ints cube = Ints()
        cdef Gate gate
        cdef int k, node
        self.graph.meter.spend(nodes.size)
        for k in range(nodes.size):
            node, gate = nodes.at[k], self.graph.gate(nodes.at[k])
            self.needed.at[node >> 1] = False
            if gate.op == AND:
                self.values.at[node >> 1] = self.holds(gate.a) & self.holds(gate.b)
            else:
                self.values.at[node >> 1] = node and solver.in_model(node)
        for node in wanted:
            if not self.holds(node):
                raise InternalError("IC3's solver gave a model that the circuit does not have")
            self.needed.at[node >> 1] = True
        for k in reversed(range(nodes.size)):
            node = nodes.at[k]
            if not self.needed.at[node >> 1]:
                continue
            gate = self.graph.gate(node)
            if gate.op == LATCH:
                cube.push(node ^ (not self.holds(node)), self.graph.meter)
            elif gate.op == AND and self.holds(node):
                self.needed.at[gate.a >> 1] = self.needed.at[gate.b >> 1] = True
            elif gate.op == AND:  # one false operand is enough
                if self.holds(gate.a) or (not self.holds(gate.b) and self.cost(gate.b) < self.cost(gate.a)):
                    gate.a = gate.b
                self.needed.at[gate.a >> 1] = True
        return cube
