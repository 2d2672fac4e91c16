# Two neighbouring positions of some word, as clauses about a few nodes.
#
# Only the nodes *inside* are tied to their operands. The others are free, so whatever is impossible
# here is impossible in every word. Nodes that are known to be equal share their variables.

cdef enum:
    # The solver's literals. Three are assumptions:
    HAS_RIGHT = 0  # there is a right position
    IS_FIRST = 2  # the left position is the word's first
    IS_LAST = 4  # the left position is the word's last
    NEVER = 8  # From here on variables come in pairs, for the left position and the right one.
    TO_RIGHT = 2

STEP, FIRST, LAST = HAS_RIGHT, IS_FIRST, IS_LAST


@cython.final
cdef class TwoFrameSolver:
    """Position 0 is the left one, and 1 the right one."""

    cdef Lemmas lemmas
    cdef Graph graph
    cdef Solver solver
    cdef readonly NodeMap inside
    cdef NodeMap left  # by node: the solver's literal at the left position
    cdef Ints new  # classes whose lemmas have not been looked up
    cdef Ints clause
    cdef Ints deferred  # clauses that the right position has yet to get: each size, then literals
    cdef Ints lookups  # that are inside
    cdef Ints leaves  # see `state`; None if out of date
    cdef dict ladders  # for each set of exclusive literals: one of those so far holds
    cdef int symbols  # that have variables
    cdef int recent
    cdef NodeMap shared  # by node: the literal whose variables it has; None unless `by_class`

    def __cinit__(self, Lemmas lemmas not None, bint by_class=False):
        self.shared = NodeMap(lemmas.graph) if by_class else None
        self.lemmas, self.graph, self.solver = lemmas, lemmas.graph, Solver(lemmas.graph)
        self.inside, self.left, self.ladders = NodeMap(self.graph), NodeMap(self.graph), {}
        self.new, self.clause, self.deferred, self.lookups = Ints(), Ints(), Ints(), Ints()
        self.recent = self.graph.budget.configuration.induction.recent_lemmas
        self.solver.fresh(6)
        self.left.put(ZERO, NEVER)
        self.solver.require_few(NEVER ^ 1)
        self.solver.require_few(NEVER + TO_RIGHT ^ 1)

    cdef int at(self, int literal, int position) except -1:
        cdef int found = self.left.get(literal, -1)
        if found < 0:
            found = self.declare(self.lemmas.covered(literal) & -2)
        return (found ^ (literal & 1)) + TO_RIGHT * position

    cdef int declare(self, int node) except -1:
        cdef int made, op = self.graph.gate(node).op, group = self.lemmas.group_of.get(node, -1)
        if self.lemmas.find(node) != node:
            made = self.at(self.lemmas.find(node), 0)
        else:
            made = self.solver.fresh(2)
            self.new.push(node, self.graph.meter)
        self.left.put(node, made)
        if self.shared is not None:
            self.shared.put(node, self.lemmas.find(node))
        if op == LATCH or op > AND:
            self.solver.require_few((IS_LAST if op == AFTER else IS_FIRST) ^ 1, made ^ 1)
        if group >= 0:
            self.extend_ladder(group >> 1, made ^ (group & 1))
        return made

    cdef int extend_ladder(self, int group, int member) except -1:
        """At most one of a set holds (Sinz's sequential encoding), and one of the symbols does."""
        cdef int earlier = self.ladders.get(group, NEVER), now = self.solver.fresh(2)
        self.ladders[group] = now
        self.everywhere_few(earlier ^ 1, member ^ 1, -1)
        self.everywhere_few(earlier ^ 1, now, -1)
        self.everywhere_few(member ^ 1, now, -1)
        self.everywhere_few(now ^ 1, earlier, member)
        self.symbols += group == 0
        if group == 0 and self.symbols == self.lemmas.symbols:
            self.everywhere_few(now, -1, -1)
        return 0

    cdef int everywhere(self, int* literals, int size) except -1:
        """A clause about the left position, which holds at the right one too."""
        cdef int k
        self.deferred.push(size, self.graph.meter)
        for k in range(size):
            self.deferred.push(literals[k] + TO_RIGHT, self.graph.meter)
        return self.solver.require(literals, size)

    cdef int everywhere_few(self, int a, int b, int c) except -1:
        cdef int[3] literals = [a, b, c]
        return self.everywhere(literals, 1 + (b >= 0) + (c >= 0))

    cdef int negation(self, cube, int position) except -1:
        self.clause.size = 0
        for literal in cube:
            self.clause.push(self.at(literal, position) ^ 1, self.graph.meter)
        return 0

    cdef int exclude(self, cube) except -1:
        self.negation(cube, 0)
        return self.everywhere(self.clause.at, self.clause.size)

    def take_in(self, nodes):
        cdef int node, made, a, b, kept, source, sign
        cdef Gate gate
        self.leaves = None
        for node in nodes:
            node = self.lemmas.covered(node) & -2
            gate = self.graph.gate(node)
            if not self.inside.add(node) or gate.op < LATCH:
                continue
            if gate.op == AND:
                made, a, b = self.at(node, 0), self.at(gate.a, 0), self.at(gate.b, 0)
                self.everywhere_few(made ^ 1, a, -1)
                self.everywhere_few(made ^ 1, b, -1)
                self.everywhere_few(made, a ^ 1, b ^ 1)
                continue
            if gate.op != LATCH:
                self.lookups.push(node, self.graph.meter)
            source = gate.op == AFTER
            a, b = self.at(gate.a, source), self.at(gate.b, source)
            kept, made = self.at(node, source), self.at(node, 1 - source)
            for sign in range(2):
                self.solver.require_few(HAS_RIGHT ^ 1, a ^ 1, b ^ sign ^ 1, made ^ sign)
                self.solver.require_few(HAS_RIGHT ^ 1, a, kept ^ sign ^ 1, made ^ sign)

    def take_in_gates(self, roots):
        cdef Ints stack = Ints()
        cdef NodeMap found = NodeMap(self.graph)
        cdef Gate gate
        cdef int node
        for node in roots:
            stack.push(self.lemmas.covered(node), self.graph.meter)
        while stack.size:
            node = self.standing_for(pop(stack))
            gate = self.graph.gate(node)
            if gate.op == AND and not self.inside.has(node) and found.add(node):
                stack.push(gate.a, self.graph.meter)
                stack.push(gate.b, self.graph.meter)
        sort_ints(found.keys)
        self.take_in(as_list(found.keys))

    cdef inline int standing_for(self, int literal) except -1:
        """A gate's representative when it got its variables. A later one might have other values."""
        if self.shared is None or self.graph.gate(literal).op != AND or self.inside.has(literal):
            return literal
        self.at(literal, 0)
        return self.shared.carry(literal)

    def catch_up(self, int count):
        for lemma in self.lemmas.log[count:]:
            for cube in (<Lemma>lemma).cubes:
                if all([self.left.has(literal) for literal in cube]):
                    self.exclude(cube)

    def supposition(self, cube, bint position):
        cdef int switch = self.solver.fresh(2)
        self.negation(cube, position)
        self.clause.push(switch ^ 1, self.graph.meter)
        self.solver.require(self.clause.at, self.clause.size)
        return switch

    cdef int recall(self) except -1:
        """Take in the recent lemmas about new classes, if they mention only nodes in here."""
        cdef int literal
        cdef list cubes
        taken = set()
        while self.new.size:
            cubes = self.lemmas.about.get(pop(self.new))
            for cube in cubes[max(0, len(cubes) - self.recent) :] if cubes else ():
                for literal in <tuple>cube:
                    if not self.left.has(self.lemmas.find(literal)):
                        break
                else:
                    if cube not in taken:
                        taken.add(cube)
                        self.exclude(cube)
        return 0

    def solve(self, given, cube, bint position, long long conflicts):
        cdef Ints assumptions = self.solver.assumptions
        cdef int literal, answer, k = 0
        cdef bint steps = False
        assumptions.size = 0
        for literal in given:
            if not 0 <= literal < 2 * self.solver.count:
                raise IndexError(f"the solver has no literal {literal}")
            assumptions.push(literal, self.graph.meter)
            steps |= literal == HAS_RIGHT
        for literal in cube:
            assumptions.push(self.at(literal, position), self.graph.meter)
        self.recall()
        while steps and k < self.deferred.size:
            self.solver.require(self.deferred.at + k + 1, self.deferred.at[k])
            k += 1 + self.deferred.at[k]
        self.deferred.size -= k
        answer = self.solver.search(conflicts)
        return None if answer == UNKNOWN else <bint>answer

    cdef inline int true_literal(self, int literal, int position) except -1:
        """The literal or its negation, whichever the last model has."""
        cdef int found = self.at(literal, position)
        return literal if self.solver.in_model(found) else literal ^ 1

    def holds(self, int literal, bint position):
        return self.true_literal(literal, position) == literal

    def core(self, cube, bint position):
        return [k for k in cube if self.solver.in_core(self.at(k, position))]

    def state(self, bint position):
        cdef NodeMap found
        cdef int k, side, part
        cdef Gate gate
        if self.leaves is None:
            found = NodeMap(self.graph)
            for k in range(self.inside.keys.size):
                gate = self.graph.gate(self.inside.keys.at[k])
                if gate.op != AND and gate.op != CONSTANT:
                    found.add(self.inside.keys.at[k])
                for side in range(2 if gate.op >= LATCH else 0):
                    part = gate.b if side else gate.a
                    if part > ONE and (gate.op != AND or not self.inside.has(part)):
                        found.add(part)
            self.leaves = found.keys
        return tuple([self.true_literal(self.leaves.at[k], position) for k in range(self.leaves.size)])

    def reasons(self, cube, bint position, bint across):
        cdef NodeMap seen = NodeMap(self.graph)  # by node: a bit for each position
        cdef Ints stack = Ints()  # literals, each followed by its position
        cdef int literal, at, hit, a, b
        cdef Gate gate
        reasons = []
        for literal in cube:
            visit(seen, stack, self.lemmas.covered(literal), position)
        while stack.size:
            at = pop(stack)
            literal = self.standing_for(pop(stack))
            gate = self.graph.gate(literal)
            if self.at(literal, 0) >> 1 == NEVER >> 1:
                continue
            if not self.inside.has(literal):
                gate.op = PROP
            if gate.op == AND and literal & 1:  # one false operand, by choice one that is there
                a, b = gate.a ^ 1, gate.b ^ 1
                if self.true_literal(a, at) != a or (
                    self.true_literal(b, at) == b and seen.get(b, 0) >> at & 1 > seen.get(a, 0) >> at & 1
                ):
                    a = b
                visit(seen, stack, a, at)
            elif gate.op == AND:
                visit(seen, stack, gate.a, at)
                visit(seen, stack, gate.b, at)
            elif across and at == position and gate.op >= LATCH and at == (gate.op != AFTER):
                hit = self.true_literal(gate.a, 1 - at)
                visit(seen, stack, hit, 1 - at)
                visit(seen, stack, self.true_literal(gate.b if hit == gate.a else literal, 1 - at), 1 - at)
            elif across == (at != position):
                reasons.append(literal)
        return tuple(reasons)

    def sharing_hits(self, reasons):
        """For each lookup among the reasons, the last model of all that have its side and hit."""
        cdef int k, literal
        cdef Gate gate
        groups = {}
        for literal in reasons:
            gate = self.graph.gate(self.lemmas.covered(literal))
            if gate.op > AND and self.inside.has(literal):
                groups[2 * self.lemmas.find(gate.a) + gate.op - BEFORE] = []
        for k in range(self.lookups.size if groups else 0):
            gate = self.graph.gate(self.lookups.at[k])
            group = groups.get(2 * self.lemmas.find(gate.a) + gate.op - BEFORE)
            if group is not None:
                group.append(self.true_literal(self.lookups.at[k], 0))
        return [group for group in groups.values() if len(group) > 1]

    def contradiction(self, cube, long long conflicts):
        """A part of the cube that is impossible, or None. The last model stays as it is."""
        self.solver.keeps_model = True
        answer = self.solve((), cube, 0, conflicts)
        self.solver.keeps_model = False
        return self.core(cube, 0) if answer is False else None

    def learn(self, cubes, start, goal=()):
        self.lemmas.log.append(Lemma(cubes, start))
        for cube in cubes:
            self.exclude(cube)
            if cube not in goal:
                self.lemmas.remember(cube)


cdef inline int visit(NodeMap seen, Ints stack, int literal, int position) except -1:
    cdef int bits = seen.get(literal, 0)
    if not bits >> position & 1:
        seen.put(literal, bits | 1 << position)
        stack.push(literal, seen.meter)
        stack.push(position, seen.meter)
    return 0
