# The and-inverter graph. circuit/graph.py says what its nodes mean.

cdef enum:
    CONSTANT
    SYMBOL
    PROP
    LATCH  # this one and those after it read two literals
    AND  # this one and those after it read only earlier nodes
    BEFORE
    AFTER

cdef tuple OP_NAMES = ("false", "symbol", "prop", "latch", "and", "before", "after")
cdef dict OP_CODES = {name: code for code, name in enumerate(OP_NAMES)}

cdef enum:
    TICKS_PER_NODE = 32  # whoever makes a node has done far more than that takes

# A lookup has its hit in `a` and its value in `b`. So has a latch, whose hit is always true.
# An input has the index of its name in `a`.
cdef struct Gate:
    int op
    int a
    int b

cdef struct Choice:  # if, then, else
    int test
    int then
    int otherwise


cdef class Graph:
    """Nodes are only ever added. Gates with the same operands are one node (structural hashing)."""

    cdef readonly object signature, budget
    cdef Meter meter
    cdef Ints cells  # three for each node
    cdef int size
    cdef Table hashed
    cdef list names
    cdef dict inputs

    def __cinit__(self, signature, budget, *_, **__):
        self.signature, self.budget, self.meter = signature, budget, Meter(budget.check)
        self.cells, self.hashed, self.names, self.inputs = Ints(), Table(), [], {}
        self.hashed.reset(0, self.meter)
        self.append(CONSTANT, 0, 0)

    cdef inline Gate gate(self, int literal) noexcept:
        return (<Gate*>self.cells.at)[literal >> 1]

    cdef inline int checked(self, int literal) except -1:
        if not 0 <= literal < 2 * self.size:
            raise IndexError(f"the circuit has no literal {literal}")
        return literal

    cdef inline bint marks_vector(self, int literal) noexcept:
        return self.gate(literal).op == AND and self.gate(literal).a == ONE

    cdef Choice as_choice(self, int node) noexcept:
        """The multiplexer that an `and` node makes with its two operands; else its test is -1."""
        cdef Gate gate = self.gate(node), left = self.gate(gate.a), right = self.gate(gate.b)
        cdef int turn
        if gate.a & gate.b & 1 and left.op == right.op == AND:
            for turn in range(4):
                if left.a == right.a ^ 1:
                    return Choice(left.a, left.b ^ 1, right.b ^ 1)
                left.a, left.b = left.b, left.a
                if turn == 1:
                    right.a, right.b = right.b, right.a
        return Choice(-1, 0, 0)

    cdef int append(self, int op, int a, int b) except -1:
        self.cells.reserve(3 * <size_t>self.size + 3, self.meter)
        (<Gate*>self.cells.at)[self.size] = Gate(op, a, b)
        self.size += 1
        return 2 * self.size - 2

    cdef int find_or_append(self, int op, int a, int b) except -1:
        self.meter.spend(TICKS_PER_NODE)
        cdef int node = self.hashed.find(op, a, b).value
        if node == VACANT:
            node = self.append(op, a, b)
            self.hashed.store(self.hashed.find(op, a, b), Slot(op, a, b, node), self.meter)
        return node

    cdef int lookup(self, int op, int hit, int value) except -1:
        if hit == ZERO or value == ZERO or hit == value ^ 1:
            return ZERO
        return self.find_or_append(op, hit, ONE if value == hit else value)

    cpdef int conjoin(self, int a, int b) except -1:
        a, b = self.checked(min(a, b)), self.checked(max(a, b))
        if a == ZERO or a == b ^ 1:
            return ZERO
        return b if a == ONE or a == b else self.find_or_append(AND, a, b)

    cpdef int disjoin(self, int a, int b) except -1:
        return self.conjoin(a ^ 1, b ^ 1) ^ 1

    cpdef int choose(self, int test, int then, int otherwise) except -1:
        if then == otherwise:
            return self.checked(then)
        if then == ONE:
            return self.disjoin(test, otherwise)
        if otherwise == ONE:
            return self.disjoin(test ^ 1, then)
        then = self.conjoin(test, then)
        return self.disjoin(then, self.conjoin(test ^ 1, otherwise))

    def apply(self, table, int a, int b):
        cdef int then = self.choose(b, table[3], table[2])
        return self.choose(a, then, self.choose(b, table[1], table[0]))

    def nearest(self, str side, int hit, int value):
        cdef int op = {"before": BEFORE, "after": AFTER}[side]
        return self.lookup(op, self.checked(hit), self.checked(value))

    def latch(self):
        return self.append(LATCH, ONE, ZERO)

    def feed(self, int latch, int literal):
        if latch & 1 or self.gate(self.checked(latch)).op != LATCH:
            raise ValueError(f"{latch} is no latch")
        (<Gate*>self.cells.at)[latch >> 1].b = self.checked(literal)

    cpdef int _input(self, str op, str name) except -1:
        if (op, name) not in self.inputs:
            self.names.append(name)
            self.inputs[op, name] = self.append(PROP if op == "prop" else SYMBOL, len(self.names) - 1, 0)
        return self.inputs[op, name]

    def _mark_vector(self, int literal):
        return self.append(AND, ONE, self.checked(literal))

    def __len__(self):
        return self.size

    def nodes(self):
        return range(0, 2 * self.size, 2)

    def op(self, int literal):
        return OP_NAMES[self.gate(self.checked(literal)).op]

    cpdef str name(self, int literal):
        cdef Gate gate = self.gate(self.checked(literal))
        return self.names[gate.a] if SYMBOL <= gate.op <= PROP else ""

    def operands(self, int literal):
        cdef Gate gate = self.gate(self.checked(literal))
        return (gate.a, gate.b) if gate.op >= AND else ()

    def reads(self, int literal):
        cdef Gate gate = self.gate(self.checked(literal))
        if gate.op == LATCH:
            return (gate.b,)
        return (gate.a, gate.b) if gate.op >= AND else ()

    def next(self, int latch):
        return self.feed_of(latch)

    cdef int feed_of(self, int latch) except -1:
        cdef Gate gate = self.gate(self.checked(latch))
        if gate.op != LATCH:
            raise ValueError(f"{latch} is no latch")
        return gate.b ^ (latch & 1)

    def is_vector(self, int literal):
        return self.marks_vector(self.checked(literal))

    def cone(self, roots, NodeMap stops=None):
        return as_list(self.walk(roots, stops, None))

    cdef Ints gates_below(self, int root, NodeMap stops):
        """The nodes that a literal reads at its own position, in order, but none below a stop."""
        cdef NodeMap found = NodeMap(self)
        cdef Gate gate
        cdef int k = 0
        found.add(self.checked(root))
        while k < found.keys.size:
            gate = self.gate(found.keys.at[k])
            if gate.op == AND and (stops is None or not stops.has(found.keys.at[k])):
                found.add(gate.a)
                found.add(gate.b)
            k += 1
        sort_ints(found.keys)
        return found.keys

    def support(self, int root):
        return [k for k in as_list(self.gates_below(root, None)) if k and self.gate(k).op != AND]

    def composed(self, Graph source not None, int root, NodeMap image not None):
        cdef Ints nodes = source.gates_below(root, image)
        cdef Gate gate
        cdef int k, node
        for k in range(nodes.size):
            node, gate = nodes.at[k], source.gate(nodes.at[k])
            if image.has(node):
                continue
            if gate.op == AND:
                image.put(node, self.conjoin(image.carry(gate.a), image.carry(gate.b)))
            elif source is self or node == ZERO:
                image.put(node, node)
        return image.carry(root)

    def having(self, nodes, *ops):
        cdef int wanted = 0
        for op in ops:
            wanted |= 1 << <int>OP_CODES[op]
        return [node for node in nodes if wanted >> self.gate(self.checked(node)).op & 1]

    def lookup_depth(self):
        cdef Ints depth = Ints()
        cdef Gate gate
        cdef int k
        depth.fill(self.size, 0, self.meter)
        for k in range(depth.size):
            gate = self.gate(2 * k)
            if gate.op >= AND:
                depth.at[k] = max(depth.at[gate.a >> 1], depth.at[gate.b >> 1]) + (gate.op > AND)
        return max(as_list(depth))

    cdef Ints walk(self, roots, NodeMap stops, Ints image):
        """The nodes below the roots, in order. Each literal is first replaced by its `image`."""
        cdef Ints seen = Ints(), stack = Ints(), found = Ints()
        cdef int k, literal
        cdef Gate gate
        for root in roots:
            stack.push(self.checked(root), self.meter)
        seen.fill(self.size, False, self.meter)
        while stack.size:
            self.meter.tick()
            literal = pop(stack)
            if image is not None:
                literal = image.at[literal >> 1]
            gate = self.gate(literal)
            if not seen.at[literal >> 1]:
                seen.at[literal >> 1] = True
                if gate.op >= LATCH and (stops is None or not stops.has(literal)):
                    stack.push(gate.b, self.meter)
                    if gate.op != LATCH:
                        stack.push(gate.a, self.meter)
        for k in range(seen.size):
            if seen.at[k]:
                found.push(2 * k, self.meter)
        return found

    def _copy(self, Graph source not None, roots, Lemmas lemmas, bint mirror, lookup):
        """Copy what the roots read. Gives the image of each node that was copied, and of each root.

        What feeds a latch is copied as it is: an equal node might depend on that latch's future.
        """
        cdef Ints equal = Ints(), fixed, needed
        cdef NodeMap image = NodeMap(self)
        cdef int k, node, op, a, b
        cdef Gate gate
        if lemmas is not None and lemmas.graph is not source:
            raise ValueError("the lemmas are about another circuit")
        equal.fill(source.size, 0, self.meter)
        for k in range(equal.size):
            equal.at[k] = 2 * k if lemmas is None else lemmas.find(2 * k)
        fixed = source.walk(source.having(source.cone(roots), "latch"), None, None)
        if mirror and fixed.size:
            raise ValueError("a circuit with latches has no mirror image")
        for k in range(fixed.size):
            equal.at[fixed.at[k] >> 1] = fixed.at[k]
        needed = source.walk(roots, None, equal)
        image.put(ZERO, ZERO)
        for k in range(needed.size):
            node = needed.at[k]
            gate = source.gate(node)
            if gate.op >= AND:
                a = image.carry(replaced(equal, gate.a))
                b = image.carry(replaced(equal, gate.b))
                op = BEFORE + AFTER - gate.op if mirror else gate.op
                if gate.op == AND:
                    image.put(node, self.conjoin(a, b))
                elif lookup is not None:
                    image.put(node, self.checked(lookup(OP_NAMES[op], a, b)))
                else:
                    image.put(node, self.lookup(op, a, b))
            elif gate.op == LATCH:
                image.put(node, self.latch())
            elif gate.op != CONSTANT:
                image.put(node, self._input(OP_NAMES[gate.op], source.name(node)))
        for node in source.having(as_list(needed), "latch"):
            self.feed(image.carry(node), image.carry(replaced(equal, source.gate(node).b)))
        return image, [image.carry(replaced(equal, root)) for root in roots]

    def _saved(self):
        return self.names, [self.cells.at[k] for k in range(3, 3 * self.size)]

    def _restore(self, names, cells):
        """Into an empty graph, from what `_saved` gave."""
        cdef int k, op, a, b
        feeds = []
        for k in range(0, len(cells), 3):
            op, a, b = cells[k], cells[k + 1], cells[k + 2]
            if op == LATCH:
                feeds.append((self.latch(), b))
            elif op == AND and a == ONE:
                self._mark_vector(b)
            elif AND <= op <= AFTER:
                self.find_or_append(op, self.checked(a), self.checked(b))
            else:
                self._input("prop" if op == PROP else "symbol", names[a])
        for latch, literal in feeds:
            self.feed(latch, literal)


cdef inline int replaced(Ints equal, int literal) noexcept:
    return equal.at[literal >> 1] ^ (literal & 1)
