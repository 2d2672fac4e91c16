# What has been proved about a circuit, in order.
#
# The circuit itself is never rewritten. Simplifying one side would spoil its likeness to the other,
# and with it the short proofs; whereas one more known equality can only help.

cdef enum:
    NO_READER = -1
    NEAR_NODES = 200  # that `highest_below` goes through


@cython.final
@cython.no_gc  # it holds only numbers and a string, and there may be a million
cdef class Lemma:
    """These cubes hold at no position of any word. It rests on earlier lemmas only."""

    cdef readonly tuple cubes
    cdef readonly object start

    def __cinit__(self, cubes, start):
        self.cubes, self.start = tuple(cubes), start

    def __reduce__(self):
        return Lemma, (self.cubes, self.start)

    def __repr__(self):
        return f"Lemma({self.cubes!r}, {self.start!r})"


cpdef tuple differences(int a, int b):
    if b == ZERO:
        return ((a,),)
    return (a, b ^ 1), (a ^ 1, b)


@cython.final
cdef class Lemmas:
    """The lemmas, and the classes of equal nodes that follow from them (a congruence closure)."""

    cdef Graph graph
    cdef list log
    cdef Ints joined  # the pairs of literals that were merged
    cdef Ints parent  # by node: an equal literal that is lower, or the node itself
    cdef dict about  # by the least node of a class: the cubes that mention it, equalities aside
    cdef Table hashed  # a gate over classes -> a node
    # The gates that read a class, as a linked list. An entry is a gate's node, plus 1 for `b`.
    cdef Ints first_reader, last_reader, next_reader
    cdef Ints pending  # a heap of gates whose operands have changed class
    cdef NodeMap group_of  # for exclusive literals: twice the index of the set, plus the sign
    cdef int symbols  # the size of set 0

    def __cinit__(self, Graph circuit not None, cone):
        cdef int k, node
        cdef Gate gate
        cdef Meter meter = circuit.meter
        self.graph, self.log, self.about, self.group_of = circuit, [], {}, NodeMap(circuit)
        symbols = [circuit.symbol(name) for name in circuit.signature.symbols]
        for k, members in enumerate([symbols, *circuit.exclusive]):
            for node in members:
                self.group_of.put(node, 2 * k + (node & 1))
        self.symbols, self.parent, self.pending, self.hashed = len(symbols), Ints(), Ints(), Table()
        self.first_reader, self.last_reader, self.next_reader = Ints(), Ints(), Ints()
        self.joined = Ints()
        self.parent.fill(circuit.size, 0, meter)
        for k in range(self.parent.size):
            self.parent.at[k] = 2 * k
        self.first_reader.fill(self.parent.size, NO_READER, meter)
        self.last_reader.fill(self.parent.size, NO_READER, meter)
        self.next_reader.fill(2 * self.parent.size, NO_READER, meter)
        self.hashed.reset(len(cone), meter)
        for node in sorted(set(cone)):
            node = self.covered(node) & -2
            gate = circuit.gate(node)
            if gate.op >= AND:
                self.add_readers(self.find(gate.a), node, node)
                self.add_readers(self.find(gate.b), node + 1, node + 1)
                heap_push(self.pending, node, meter)
                self.rehash()

    cdef inline int covered(self, int literal) except -1:
        if not 0 <= literal < 2 * self.parent.size:
            raise IndexError(f"the lemmas are not about the literal {literal}")
        return literal

    cdef inline int find(self, int literal) noexcept:
        cdef int found = literal
        if literal >> 1 >= self.parent.size:
            return literal
        while self.parent.at[found >> 1] != found & -2:
            found = replaced(self.parent, found)
        self.parent.at[literal >> 1] = found ^ (literal & 1)
        return found

    cdef inline void add_readers(self, int literal, int first, int last) noexcept:
        if self.first_reader.at[literal >> 1] == NO_READER:
            self.first_reader.at[literal >> 1] = first
        else:
            self.next_reader.at[self.last_reader.at[literal >> 1]] = first
        self.last_reader.at[literal >> 1] = last

    cdef int join(self, int a, int b) except -1:
        cdef int low = min(self.find(a), self.find(b)), high = max(self.find(a), self.find(b))
        if low >> 1 == high >> 1:
            return 0
        self.joined.reserve(self.joined.size + 2, self.graph.meter)
        self.joined.push(high, self.graph.meter)
        self.joined.push(low, self.graph.meter)
        self.parent.at[high >> 1] = low ^ (high & 1)
        cubes = self.about.pop(high & -2, None)
        if cubes is not None and low > ONE:
            self.about.setdefault(low & -2, []).extend(cubes)
        cdef int first = self.first_reader.at[high >> 1], reader = first
        while reader != NO_READER:
            heap_push(self.pending, reader & -2, self.graph.meter)
            reader = self.next_reader.at[reader]
        if first != NO_READER:
            self.add_readers(low, first, self.last_reader.at[high >> 1])
        return 0

    cdef int rehash(self) except -1:
        """Merge gates that are trivial, or alike but for equal operands, and then those above."""
        cdef int node, a, b, equal
        cdef Gate gate
        while self.pending.size:
            self.graph.meter.spend(TICKS_PER_NODE)
            node = heap_pop(self.pending)
            gate = self.graph.gate(node)
            a, b = self.find(gate.a), self.find(gate.b)
            if a == ZERO or b == ZERO or a == b ^ 1:
                equal = ZERO
            elif gate.op == AND and (a == b or a == ONE or b == ONE):
                equal = gate.b if a == ONE else gate.a
            else:
                if gate.op == AND:
                    a, b = min(a, b), max(a, b)
                elif a == b:
                    b = ONE
                equal = first_with(self.hashed, <uint64_t>a << 32 | b, gate.op, node, self.graph.meter)
            if self.find(equal) != self.find(node):
                start = None if gate.op == AND else "left" if gate.op == BEFORE else "right"
                self.log.append(Lemma(differences(node, equal), start))
                self.join(node, equal)
        return 0

    cdef int remember(self, tuple cube) except -1:
        """Offer a cube of a recorded lemma to later proofs."""
        cdef int literal
        for node in {self.find(self.covered(literal)) & -2 for literal in cube} - {ZERO}:
            self.about.setdefault(node, []).append(cube)
        return 0

    @property
    def circuit(self):
        return self.graph

    @property
    def merges(self):
        return self.joined.size // 2

    def __len__(self):
        return len(self.log)

    def proved(self):
        return tuple(self.log)

    def equalities(self):
        return [(self.joined.at[k], self.joined.at[k + 1]) for k in range(0, self.joined.size, 2)]

    def representative(self, int literal):
        return self.find(self.covered(literal))

    def are_equal(self, int a, int b):
        return self.find(self.covered(a)) == self.find(self.covered(b))

    def merge(self, int a, int b):
        self.join(self.covered(a), self.covered(b))
        self.rehash()

    def highest_below(self, int root, int border):
        cdef NodeMap seen = NodeMap(self.graph)
        cdef int k = 0, node, highest = ZERO
        cdef Gate gate
        seen.add(self.find(self.covered(root)))
        while k < seen.keys.size:
            node, k = seen.keys.at[k], k + 1
            gate = self.graph.gate(node)
            if node < border:
                highest = max(highest, node)
            elif gate.op >= AND and k < NEAR_NODES:
                seen.add(self.find(gate.a))
                seen.add(self.find(gate.b))
        return highest

    def apart(self, int a, int b, NodeMap within, int most):
        cdef NodeMap owners = NodeMap(self.graph)  # by class: 1 for a, 2 for b, 3 for both
        cdef NodeMap queue = NodeMap(self.graph)  # by node, likewise
        cdef int k = 0, node, owner, side, part
        cdef Gate gate
        queue.put(self.covered(a), 1)
        queue.put(self.covered(b), 2)
        inside = []
        while k < queue.keys.size and len(inside) < most:
            node, k = queue.keys.at[k], k + 1
            if within is not None and not within.has(node):
                continue
            if k > 2 and owners.get(self.find(node), 0) == 3:
                continue
            inside.append(node)
            gate, owner = self.graph.gate(node), queue.get(node, 0)
            for side in range(2 if gate.op >= AND else 0):
                part = gate.b if side else gate.a
                owners.put(self.find(part), owners.get(self.find(part), 0) | owner)
                if self.graph.gate(part).op >= AND and not queue.has(part):
                    queue.put(part, owner)
        return inside
