# IC3's frames, and its inner loop. Frame k excludes cubes of latches that no word of at most k
# letters reaches. All frames are in one solver: each has a switch, which turns on the next one too.
#
# Most calls only try whether a cube can be made smaller, and there a wrong "reachable" does no harm.
# Those calls are *focused*: the solver looks only at what the cube's next state reads (after Su et
# al., "Deeply optimizing the SAT solver for the IC3 algorithm", 2025). "Unreachable" is always exact.


@cython.final
cdef class Frames:
    cdef Graph graph
    cdef StepSolver solver
    cdef Lifter lifter
    cdef BlockedCubes blocked
    cdef Ints switches, cone, focus
    cdef Ints activity  # by literal: the number of blocked cubes that had it
    cdef NodeMap checks  # by guess, and by the latch that keeps it: the literal that says it was wrong
    cdef int nodes, bad, broken, solver_calls, failed_drops
    cdef readonly long long calls

    def __cinit__(self, Graph circuit not None, int bad, int broken, dict checks not None):
        settings = circuit.budget.configuration.induction
        self.solver_calls, self.failed_drops = settings.solver_calls, settings.failed_drops
        self.graph, self.bad, self.broken, self.checks = circuit, bad, broken, NodeMap(circuit)
        self.nodes = circuit.size
        for node, wrong in checks.items():
            self.checks.put(node, circuit.checked(wrong))
        self.cone = circuit.walk([bad, broken, *checks.values()], None, None)
        self.lifter, self.blocked = Lifter(circuit), BlockedCubes(circuit)
        self.switches, self.focus, self.activity = Ints(), Ints(), Ints()
        self.activity.fill(2 * circuit.size, 0, circuit.meter)
        self.load(1)

    cdef int load(self, int top) except -1:
        """Make the solver anew, without the clauses that are of no more use."""
        cdef int k
        checks = [self.checks.get(node, ZERO) for node in as_list(self.checks.keys)]
        self.solver = StepSolver(self.graph, [self.bad, self.broken, *checks])
        for literal in self.graph.feed_of(self.broken), *checks:
            self.solver.require_few(literal ^ 1)  # wrong guesses lead nowhere
        self.switches.size = self.focus.size = 0
        for k in range(top + 1):
            self.add_switch()
        for k in range(self.cone.size):
            if self.graph.gate(self.cone.at[k]).op == LATCH:
                self.solver.require_few(self.switches.at[0] ^ 1, self.cone.at[k] ^ 1)
            self.release(self.cone.at[k])
        for k in range(self.blocked.count):
            if self.blocked.at(k).level:
                self.solver.forbid(self.blocked.cube(k), self.switches.at[self.blocked.at(k).level])
        return 0

    cdef int add_switch(self) except -1:
        cdef int switch = self.solver.new_switch()
        if self.switches.size:
            self.solver.require_few(self.switches.at[self.switches.size - 1] ^ 1, switch)
        return self.switches.push(switch, self.graph.meter)

    cdef inline void release(self, int node) noexcept:
        self.solver.variables[node >> 1].focus = ASLEEP if self.graph.gate(node).op == AND else AWAKE

    cdef inline int bring_in(self, int literal) except -1:
        if self.solver.variables[literal >> 1].focus != IN_FOCUS:
            self.solver.variables[literal >> 1].focus = IN_FOCUS
            self.focus.push(literal & -2, self.graph.meter)
        return 0

    cdef int focus_on(self, Ints cube) except -1:
        cdef Gate gate
        cdef int k
        if self.solver.retired > self.solver_calls:
            self.load(self.switches.size - 1)
        while self.focus.size:
            self.release(pop(self.focus))
        for k in range(cube.size):
            self.bring_in(cube.at[k])
            self.bring_in(self.graph.feed_of(cube.at[k]))
        k = 0
        while k < self.focus.size:
            gate = self.graph.gate(self.focus.at[k])
            if gate.op == AND:
                self.bring_in(gate.a)
                self.bring_in(gate.b)
            else:
                self.bring_in(self.checks.get(self.focus.at[k], ZERO))
            k += 1
        return self.graph.meter.spend(k)

    cdef int sort(self, Ints cube) except -1:
        """The literals that were in the most blocked cubes come first."""
        cdef Ints cells = self.solver.keys
        cdef int k
        cells.reserve(2 * <size_t>cube.size + 2, self.graph.meter)
        cdef uint64_t* keys = <uint64_t*>cells.at
        for k in range(cube.size):
            keys[k] = <uint64_t>(<uint32_t>~self.activity.at[cube.at[k]]) << 32 | cube.at[k]
        qsort(keys, cube.size, sizeof(uint64_t), compare_words)
        for k in range(cube.size):
            cube.at[k] = <int>keys[k]
        return 0

    cdef bint is_inductive(self, Ints cube, int level, bint focused) except -1:
        """Does no step from that frame enter the cube? Then it is cut down to what that rests on."""
        self.calls += 1
        return self.solver.consecution(cube, self.switches.at[level], focused)

    cdef tuple paths_of(self, list wanted):
        """The states in which the last model's inputs guess right and make these literals true."""
        wanted = [*wanted, self.graph.feed_of(self.broken) ^ 1]
        cdef Ints cube = self.lifter.lifted(self.solver, self.cone, wanted)
        return tuple(as_list(without(cube, self.broken ^ 1, self.graph.meter)))

    cdef Ints generalised(self, Ints cube, int level):
        """Drop literals, the least active first, for as long as no step from that frame enters."""
        cdef NodeMap kept = NodeMap(self.graph)
        cdef Ints smaller
        cdef int k, failures = 0
        self.sort(cube)
        self.focus_on(cube)
        k = cube.size - 1
        while k >= 0 and failures < self.failed_drops:
            if kept.has(cube.at[k]):
                k -= 1
                continue
            smaller = without(cube, cube.at[k], self.graph.meter)
            if leaves_out_start(smaller) and self.is_inductive(smaller, level, True):
                cube, k, failures = smaller, smaller.size - 1, 0
                self.focus_on(cube)
            else:
                kept.add(cube.at[k])
                failures += 1
        return cube

    cdef int add(self, Ints cube, int level) except -1:
        """Block the cube in this frame, and in as many higher ones as possible. Gives the last."""
        cdef int k
        self.focus_on(cube)
        while level < self.switches.size - 1 and self.is_inductive(cube, level, True):
            level += 1
        self.blocked.add(cube, level)
        self.solver.forbid(cube, self.switches.at[level])
        for k in range(cube.size):
            self.activity.at[cube.at[k]] += self.activity.at[cube.at[k]] < LAST_STAMP
        return level

    cdef Ints latches(self, literals):
        cdef Ints cube = Ints()
        for literal in literals:
            if max(literal, self.graph.feed_of(literal)) >= 2 * self.nodes:
                raise IndexError(f"the frames are not about the literal {literal}")
            cube.push(literal, self.graph.meter)
        return cube

    @property
    def top(self):
        return self.switches.size - 1

    def model(self, nodes):
        return self.solver.model(nodes)

    def bad_states(self):
        found = self.solver.solve([self.switches.at[self.switches.size - 1], self.bad])
        return self.paths_of([self.bad]) if found else None

    def predecessor(self, literals):
        return self.paths_of([self.graph.feed_of(k) for k in as_list(self.latches(literals))])

    def block(self, literals, int level):
        cdef Ints cube = self.latches(literals)
        if not (0 < level < self.switches.size and leaves_out_start(cube)):
            raise ValueError("only a later state can be blocked, and only in a later frame")
        cdef int known = self.blocked.level_of(cube)
        if known >= level:
            return known
        self.sort(cube)
        if not self.is_inductive(cube, level - 1, False):
            return None
        return self.add(self.generalised(cube, level - 1), level)

    def extend(self):
        cdef Ints cube
        cdef int k, level
        cdef bint stays
        self.add_switch()
        for level in range(1, self.switches.size - 1):
            self.blocked.compact()
            for k in range(self.blocked.count):
                if self.blocked.at(k).level == level:
                    cube = self.blocked.cube(k)
                    self.focus_on(cube)
                    if self.is_inductive(cube, level, True) or self.is_inductive(cube, level, False):
                        self.blocked.add(cube, level + 1)
                        self.solver.forbid(cube, self.switches.at[level + 1])
            stays = False
            for k in range(self.blocked.count):
                stays |= self.blocked.at(k).level == level
            if not stays:
                higher = [k for k in range(self.blocked.count) if self.blocked.at(k).level > level]
                return [tuple(sorted(as_list(self.blocked.cube(k)))) for k in higher]
        return None


cdef bint leaves_out_start(Ints cube) noexcept:
    """All latches start false."""
    cdef int k
    for k in range(cube.size):
        if not cube.at[k] & 1:
            return True
    return False


cdef Ints without(Ints cube, int literal, Meter meter):
    cdef Ints rest = Ints()
    cdef int k
    for k in range(cube.size):
        if cube.at[k] != literal:
            rest.push(cube.at[k], meter)
    return rest
