# Finds, for a vector of the second side, the vectors of the first that do the same job.
#
# In a large program many vectors are constant, or equal to others, for reasons that lie far below
# them and are hard to prove, so simulation proposes hundreds of partners for one node. A *region* is
# the gates of two vectors, down to vectors that are already paired. It is simulated on random values
# of those, and what still agrees does so because of the region's own gates. No proof rests on this.

cdef enum:
    FREE = 1
    INSIDE = 2

cdef struct Span:  # of `Regions.parts`: a vector's own nodes, and then the vectors that they read
    int own
    int read
    int end


@cython.final
cdef class Regions:
    cdef Lemmas lemmas
    cdef Graph graph
    cdef Simulation exact
    cdef readonly Simulation noisy  # of the last region
    cdef Rows masks
    cdef int border, effort, levels, passes, most_candidates, most_gates
    cdef list partners  # by node: a list of vectors of the other side, or None
    cdef Ints spans, parts
    cdef dict alike  # the first side's vectors, by the digest of their values
    # A vector that fails `paired_below` does so until one of those that it went through is paired.
    cdef Ints waits  # by node: it is such a vector
    cdef dict waiting_for  # by vector: those that went through it
    cdef NodeMap swept, scratch

    def __cinit__(self, Lemmas lemmas not None, Simulation exact not None, cone, int effort):
        cdef Graph graph = lemmas.graph
        cdef int node
        if exact.graph is not graph:
            raise ValueError("the simulation is of another circuit")
        self.lemmas, self.graph, self.exact, self.border = lemmas, graph, exact, graph.border
        settings = graph.budget.configuration.induction
        self.effort, self.levels = effort, effort * settings.unpaired_levels
        self.passes, self.most_gates = effort * settings.passed_vectors, effort * settings.region_gates
        self.most_candidates = effort * settings.candidates
        self.partners, self.alike = [None] * lemmas.parent.size, {}
        self.spans, self.parts, self.masks = Ints(), Ints(), Rows(exact.width, graph.meter)
        self.swept, self.scratch = NodeMap(graph), NodeMap(graph)
        self.waits, self.waiting_for = Ints(), {}
        self.waits.fill(lemmas.parent.size, False, graph.meter)
        self.spans.fill(3 * lemmas.parent.size, -1, graph.meter)
        self.noisy = Simulation(graph, exact.samples, ())
        for node in cone:
            if lemmas.covered(node) < self.border and graph.marks_vector(node):
                self.alike.setdefault(exact.digest_of(exact.false_first(node)), []).append(node)

    cdef inline list partners_of(self, int vector):
        return <list>self.partners[vector >> 1]

    def pair(self, int vector, int twin):
        for vector, twin in (vector, twin), (twin, vector):
            if self.partners_of(self.lemmas.covered(vector)) is None:
                self.partners[vector >> 1] = []
                for reader in self.waiting_for.pop(vector & -2, ()):
                    self.waits.at[<int>reader >> 1] = False
            self.partners_of(vector).append(self.lemmas.covered(twin))

    def is_paired(self, int vector):
        return self.partners_of(self.lemmas.covered(vector)) is not None

    cdef Span span(self, int vector) except *:
        cdef Span* span = <Span*>self.spans.at + (vector >> 1)
        cdef NodeMap nodes
        cdef Gate gate
        cdef int k = 0, node, reading
        if span.own >= 0:
            return span[0]
        nodes = NodeMap(self.graph)
        nodes.add(vector)
        while k < nodes.keys.size:
            node, k = nodes.keys.at[k], k + 1
            gate = self.graph.gate(node)
            if gate.op >= AND and (k == 1 or gate.a != ONE or gate.op != AND):
                nodes.add(gate.a)
                nodes.add(gate.b)
        span.own = self.parts.size
        for reading in range(2):
            span.read = self.parts.size
            for k in range(nodes.keys.size):
                if (k > 0 and self.graph.marks_vector(nodes.keys.at[k])) == reading:
                    self.parts.push(nodes.keys.at[k], self.graph.meter)
        span.end = self.parts.size
        return span[0]

    def candidates(self, int vector):
        cdef int k, twin, missing, unread, own = self.exact.false_first(self.lemmas.covered(vector))
        cdef bint paired
        cdef NodeMap direct = NodeMap(self.graph), reached = NodeMap(self.graph), read = self.scratch
        alike = self.alike.get(self.exact.digest_of(own))
        if alike is None or len(alike) == 1 and self.partners_of(alike[0]) is None:
            return [twin for twin in alike or () if self.paired_below(twin, read)]
        self.add_partners(self.below(vector, 0, None, 0), FREE, direct)
        self.add_partners(self.below(vector, self.passes, None, 0), FREE | INSIDE, reached)
        ranked = []
        for twin in alike:
            if self.paired_below(twin, read):
                missing, unread, paired = 0, direct.keys.size, self.partners_of(twin) is not None
                for k in range(read.keys.size):
                    if self.partners_of(read.keys.at[k]) is not None and k:
                        missing += not reached.has(read.keys.at[k])
                        unread -= direct.has(read.keys.at[k])
                if not paired or not missing:
                    ranked.append((missing, unread, paired, twin))
        ranked.sort()
        waiting = [row[3] for row in ranked if not row[2]]
        known = [k for k in waiting if self.lemmas.find(self.exact.false_first(k)) == self.lemmas.find(own)]
        best = [row[3] for row in ranked[: self.most_candidates]]
        return list(dict.fromkeys([*best, *waiting[: self.effort], *known]))

    cdef bint paired_below(self, int vector, NodeMap read) except -1:
        """Does the vector read paired ones, through a few levels of others at most? Collects all."""
        cdef int k = 0, j, level
        cdef Span span
        if self.waits.at[vector >> 1]:
            return False
        read.clear()
        read.add(vector)
        while k < read.keys.size:
            vector, level, k = read.keys.at[k], read.get(read.keys.at[k], 0), k + 1
            if level and self.partners_of(vector) is not None:
                continue
            if level > self.levels:
                self.waits.at[read.keys.at[0] >> 1] = True
                for j in range(1, k):
                    self.waiting_for.setdefault(read.keys.at[j], []).append(read.keys.at[0])
                return False
            span = self.span(vector)
            for j in range(span.read, span.end):
                if not read.has(self.parts.at[j]):
                    read.put(self.parts.at[j], level + 1)
        return True

    cdef int add_partners(self, NodeMap vectors, int kinds, NodeMap into, bint first=False) except -1:
        cdef int k
        for k in range(vectors.keys.size):
            partners = self.partners_of(vectors.keys.at[k])
            if partners is not None and vectors.get(vectors.keys.at[k], 0) & kinds:
                for partner in partners[:1] if first else partners:
                    into.add(partner)
        return 0

    cdef NodeMap below(self, int vector, int passes, NodeMap stops, int other):
        """Vectors from this one down, latest first: INSIDE, or FREE where the walk ends.

        It goes through unpaired ones, through partners of `other`, and through so many more.
        """
        cdef NodeMap found = NodeMap(self.graph)
        cdef Ints heap = Ints()
        cdef int k, node, size = 0
        cdef bint paired
        cdef Span span
        found.put(vector, FREE)
        heap_push(heap, -vector, self.graph.meter)
        while heap.size and size <= self.most_gates:
            node = -heap_pop(heap)
            partners = self.partners_of(node)
            paired = node != vector and partners is not None and other not in partners
            if paired and (passes <= 0 or (stops is not None and stops.has(node))):
                continue
            passes -= paired
            found.put(node, INSIDE)
            span = self.span(node)
            size += span.read - span.own
            for k in range(span.read, span.end):
                if not found.has(self.parts.at[k]):
                    found.put(self.parts.at[k], FREE)
                    heap_push(heap, -self.parts.at[k], self.graph.meter)
        return found

    cdef list widening(self, int vector, int twin, int step):
        """The results of `below` that make up a region. Each step gives a wider one."""
        cdef int passes = self.passes if step else 0
        cdef NodeMap theirs, reached = NodeMap(self.graph), firsts = NodeMap(self.graph)
        if step < 2:
            self.add_partners(self.below(vector, passes, None, twin), FREE | INSIDE, reached)
            theirs = self.below(twin, passes // 2, reached, vector)
            self.add_partners(theirs, FREE, firsts, True)
            return [theirs, self.below(vector, passes, firsts, twin)]
        # Both sides may have the same helper, and use how it is defined.
        theirs = self.below(twin, self.effort, None, vector)
        firsts.add(vector)
        self.add_partners(theirs, INSIDE, firsts, True)
        return [theirs, *[self.below(node, 0, None, twin) for node in as_list(firsts.keys)]]

    def agreeing(self, int vector, int twin):
        cdef NodeMap part, nodes, gates
        cdef Span span
        cdef int k, j, step
        cdef int own = self.exact.false_first(self.lemmas.covered(vector))
        cdef int other = self.exact.false_first(self.lemmas.covered(twin))
        tried = []
        for step in range(3 if self.partners_of(twin) is None else 2):
            inside = set()
            for part in self.widening(vector, twin, step):
                inside.update([k for k in as_list(part.keys) if part.get(k, 0) == INSIDE])
            if inside in tried:
                continue
            tried.append(inside)
            nodes, gates = NodeMap(self.graph), NodeMap(self.graph)
            for k in inside:
                span = self.span(k)
                for j in range(span.own, span.end):
                    nodes.add(self.parts.at[j])
                    if j < span.read and self.graph.gate(self.parts.at[j]).op >= AND:
                        gates.add(self.parts.at[j])
            sort_ints(nodes.keys)
            self.simulate(nodes.keys, gates)
            if self.noisy.digest_of(own) == self.noisy.digest_of(other):
                yield gates, self.proposals(nodes.keys, gates)

    cdef list proposals(self, Ints nodes, NodeMap gates):
        """Pairs that agree in the last region: a gate of the second side, and the last one like it."""
        cdef Table latest = Table()
        cdef Slot* slot
        cdef uint64_t digest
        cdef int k, own
        latest.reset(nodes.size + 1, self.graph.meter)
        pairs = []
        for k in range(-1, nodes.size):
            own = self.exact.false_first(nodes.at[k]) if k >= 0 else ZERO
            digest = scrambled(self.exact.digest_of(own)) + self.noisy.digest_of(own)
            slot = latest.find(<int>digest, <int>(digest >> 32), 0)
            if slot.value != VACANT and own >= self.border and gates.has(own) and self.swept.add(own):
                pairs.append((own, slot.value))
            slot[0] = Slot(<int>digest, <int>(digest >> 32), 0, own)
        return pairs

    cdef int simulate(self, Ints nodes, NodeMap gates) except -1:
        """Flip random values of the free nodes, except in words where that breaks a known equality."""
        cdef Simulation exact = self.exact, noisy = self.noisy
        cdef NodeMap firsts = NodeMap(self.graph)  # by class: its first node here
        cdef int k, word, node, first, masks = 0, width = exact.width
        cdef uint64_t any_broken = 0
        cdef uint64_t* made
        cdef uint64_t* true
        cdef uint64_t* a
        cdef uint64_t* b
        noisy.rows.count = FIXED_ROWS
        noisy.rows.reserve(FIXED_ROWS + nodes.size + 1)
        cdef uint64_t* broken = noisy.rows.at(noisy.rows.add())
        memset(broken, 0, 8 * width)
        firsts.put(ZERO, ZERO)
        for k in range(nodes.size):
            node = nodes.at[k]
            if node == ZERO:
                continue
            noisy.row_of.at[node >> 1] = noisy.rows.add()
            made, true, first = noisy.of(node), exact.of(node), firsts.get(self.lemmas.find(node), -1)
            if gates.has(node):
                noisy.compute(node)
            else:
                a = b = exact.rows.at(NOWHERE)  # their difference is the noise
                if self.graph.gate(node).op < AND:
                    pass
                elif first >= 0:
                    a, b = noisy.of(first), exact.of(first)
                elif self.graph.gate(self.lemmas.find(node)).op >= AND:
                    a = self.mask(masks)
                    masks += 1
                for word in range(width):
                    made[word] = true[word] ^ a[word] ^ b[word]
            if first < 0:
                firsts.put(self.lemmas.find(node), node)
                continue
            a, b = noisy.of(first), exact.of(first)
            for word in range(width):
                broken[word] |= made[word] ^ true[word] ^ a[word] ^ b[word]
        for word in range(width):
            any_broken |= broken[word]
        if any_broken:
            noisy.spread(broken)
            for k in range(nodes.size):
                made, true = noisy.of(nodes.at[k]), exact.of(nodes.at[k])
                for word in range(width):
                    made[word] ^= (made[word] ^ true[word]) & broken[word]
        return 0

    cdef uint64_t* mask(self, int number) except NULL:
        """Half of the positions, in half of the words."""
        cdef uint64_t* row
        cdef uint64_t seed
        cdef int word
        while self.masks.count <= number:
            seed = scrambled(self.masks.count + 1)
            row = self.masks.at(self.masks.add())
            for word in range(self.exact.width):
                row[word] = scrambled(seed + 2 * word) >> 32 ^ scrambled(seed - 2 * word - 2)
                row[word] &= ~self.exact.rows.at(NOT_FIRST)[word]
            self.noisy.spread(row)
            for word in range(self.exact.width):
                row[word] &= scrambled(seed + 2 * word + 1) >> 32 ^ scrambled(seed - 2 * word - 1)
        return self.masks.at(number)
