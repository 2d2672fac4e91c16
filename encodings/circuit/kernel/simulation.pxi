# Bit-parallel simulation. The words lie end to end, and a *row* has one bit for each position.

cdef enum:  # the rows that come before those of the nodes
    NOWHERE
    NOT_FIRST
    NOT_LAST
    SCRATCH
    FIXED_ROWS


cdef inline uint64_t sign_mask(int literal) noexcept:
    return -<uint64_t>(literal & 1)


cdef inline uint64_t scrambled(uint64_t word) noexcept:
    word = (word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
    return (word ^ (word >> 29)) * 0xBF58476D1CE4E5B9ULL


cdef inline int ones_in(uint64_t word) noexcept:
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


@cython.final
cdef class Rows:
    """Rows of `width` machine words, each followed by two more in which facts about it are kept."""

    cdef Ints cells
    cdef int width, count
    cdef Meter meter

    def __cinit__(self, int width, Meter meter not None):
        self.cells, self.width, self.meter = Ints(), width, meter

    cdef inline int reserve(self, int count) except -1:
        return self.cells.reserve(2 * <size_t>count * (self.width + 2), self.meter)

    cdef inline uint64_t* at(self, int row) noexcept:
        """Valid until the next `add`."""
        return <uint64_t*>self.cells.at + <size_t>row * (self.width + 2)

    cdef inline int add(self) except -1:
        """A new row, whose bits the caller must write."""
        self.meter.spend(8 + self.width // 8)
        self.reserve(self.count + 1)
        self.at(self.count)[self.width] = self.at(self.count)[self.width + 1] = 0
        self.count += 1
        return self.count - 1


@cython.final
cdef class Simulation:
    """The values of a cone's nodes on some words. Any other node reads as false."""

    cdef Graph graph
    cdef Rows rows
    cdef Ints row_of  # by node
    cdef Ints starts  # of each word, and then the number of positions
    cdef int width
    cdef readonly list samples

    def __cinit__(self, Graph circuit not None, samples, cone):
        cdef int k, node, given = 0
        cdef uint64_t* row
        self.graph, self.samples, self.starts, self.row_of = circuit, list(samples), Ints(), Ints()
        if not self.samples or not all(self.samples):
            raise ValueError("there must be samples, and none may be empty")
        for sample in self.samples:
            self.starts.push(given, circuit.meter)
            given += len(sample)
        self.width = (given + 63) // 64
        for k in range(given, 64 * self.width + 1):  # words of one letter fill the last row up
            self.starts.push(k, circuit.meter)
        self.rows = Rows(self.width, circuit.meter)
        self.rows.reserve(FIXED_ROWS + len(cone))
        for k in range(FIXED_ROWS):
            memset(self.rows.at(self.rows.add()), 0xFF if k else 0, 8 * self.width)
        for k in range(self.starts.size - 1):
            flip(self.rows.at(NOT_FIRST), self.starts.at[k])
            flip(self.rows.at(NOT_LAST), self.starts.at[k + 1] - 1)
        self.row_of.fill(circuit.size, NOWHERE, circuit.meter)
        for node in cone:
            if circuit.checked(node) > ONE:
                self.row_of.at[node >> 1] = self.rows.add()
        self.read_letters(circuit.having(cone, "symbol", "prop"), 64 * self.width - given)
        self.run_latches(circuit.having(cone, "latch"))
        for node in cone:
            self.compute(node)

    cdef inline uint64_t* of(self, int literal) noexcept:
        """The row of the literal's node."""
        return self.rows.at(self.row_of.at[literal >> 1] if literal >> 1 < self.row_of.size else NOWHERE)

    cdef int read_letters(self, list inputs, int filling) except -1:
        signature = self.graph.signature
        cdef str text = "".join(map("".join, self.samples)) + self.samples[0][0] * filling
        cdef Py_ssize_t k, column, stride = 1 + len(signature.props)
        cdef Py_UCS4 wanted
        cdef uint64_t* row
        if len(text) != 64 * stride * self.width:
            raise ValueError("the samples do not fit the circuit's signature")
        columns = {prop: 1 + k for k, prop in enumerate(signature.props)}
        for node in inputs:
            self.graph.meter.spend(8 * self.width)
            if self.graph.gate(node).op == PROP:
                column, wanted = columns[self.graph.name(node)], "1"
            else:
                column, wanted = 0, <int>signature.index[self.graph.name(node)]
            row = self.of(node)
            memset(row, 0, 8 * self.width)
            for k in range(64 * self.width):
                row[k >> 6] |= <uint64_t>(text[k * stride + column] == wanted) << (k & 63)
        return 0

    cdef int run_latches(self, list latches) except -1:
        """After k rounds, the first k positions of every word are right."""
        cdef Ints cone = self.graph.walk(latches, None, None)
        cdef bint changed = cone.size
        cdef int k, word, feed
        cdef uint64_t carry, moving, new
        cdef uint64_t* row
        for latch in latches:
            memset(self.of(latch), 0, 8 * self.width)
        while changed:
            changed = False
            for k in range(cone.size):
                self.compute(cone.at[k])
            for latch in latches:
                row, feed, carry = self.of(latch), self.graph.gate(latch).b, 0
                self.graph.meter.spend(self.width // 4)
                for word in range(self.width):
                    moving = (self.of(feed)[word] ^ sign_mask(feed)) & self.rows.at(NOT_LAST)[word]
                    new, carry = moving << 1 | carry, moving >> 63
                    changed |= row[word] != new
                    row[word] = new
        return 0

    cdef int compute(self, int node) except -1:
        """Fill the row of a gate or a lookup from those of its operands."""
        self.graph.meter.spend(2 + self.width // 8)
        cdef Gate gate = self.graph.gate(node)
        cdef uint64_t* made = self.of(node)
        if gate.op < AND or made == self.rows.at(NOWHERE):
            return 0
        cdef uint64_t* a = self.of(gate.a)
        cdef uint64_t* b = self.of(gate.b)
        cdef uint64_t not_a = sign_mask(gate.a), not_b = sign_mask(gate.b)
        cdef int k, width = self.width
        if gate.op == AND:
            for k in range(width):
                made[k] = (a[k] ^ not_a) & (b[k] ^ not_b)
        elif gate.op == BEFORE:
            self.look_before(made, a, not_a, b, not_b)
        else:
            self.look_after(made, a, not_a, b, not_b)
        return 0

    cdef void look_before(
        self, uint64_t* made, uint64_t* hit, uint64_t not_hit, uint64_t* value, uint64_t not_value
    ) noexcept:
        """The value travels upward as the carry of an addition does."""
        cdef uint64_t* goes_on = self.rows.at(NOT_LAST)
        cdef uint64_t starts, alive, carries, carry = 0
        cdef int k
        for k in range(self.width):
            starts = (hit[k] ^ not_hit) & (value[k] ^ not_value) & goes_on[k]
            alive = starts | (goes_on[k] & ~(hit[k] ^ not_hit))
            made[k] = carries = (alive + starts + carry) ^ alive ^ starts
            carry = (starts | (alive & carries)) >> 63

    cdef void look_after(
        self, uint64_t* made, uint64_t* hit, uint64_t not_hit, uint64_t* value, uint64_t not_value
    ) noexcept:
        """The value travels downward, twice as far in each step."""
        cdef uint64_t* goes_on = self.rows.at(NOT_FIRST)
        cdef uint64_t sent, passes, carry = 0
        cdef int k, step
        for k in reversed(range(self.width)):
            passes = goes_on[k] & ~(hit[k] ^ not_hit)
            sent = (hit[k] ^ not_hit) & (value[k] ^ not_value) & goes_on[k] | (passes & carry << 63)
            for step in range(6):
                sent |= passes & sent >> (1 << step)
                passes &= passes >> (1 << step)
            made[k], carry = sent >> 1 | carry << 63, sent & 1

    cdef void spread(self, uint64_t* positions) noexcept:
        """Add all positions of the words that have one of these."""
        cdef uint64_t* other = self.rows.at(SCRATCH)
        cdef int k
        self.look_before(other, positions, 0, positions, 0)
        for k in range(self.width):
            positions[k] |= other[k]
        self.look_after(other, positions, 0, positions, 0)
        for k in range(self.width):
            positions[k] |= other[k]

    cdef inline int false_first(self, int node) noexcept:
        return (node & -2) | (self.of(node)[0] & 1)

    cdef uint64_t digest_of(self, int literal) noexcept:
        cdef uint64_t* row = self.of(literal)
        cdef uint64_t sign = -(row[0] & 1), total = 0
        cdef int k
        if not row[self.width]:
            for k in range(self.width):
                total += scrambled((row[k] ^ sign) + k * 0xD6E8FEB86659FD93ULL) >> 1
            row[self.width] = total | 1
        return row[self.width] ^ ((row[0] ^ literal) & 1)

    cdef int count_of(self, int literal) noexcept:
        """The number of positions at which the literal holds."""
        cdef uint64_t* row = self.of(literal)
        cdef int k, count = 0
        if not row[self.width + 1]:
            for k in range(self.width):
                count += ones_in(row[k])
            row[self.width + 1] = count + 1
        count = row[self.width + 1] - 1
        return 64 * self.width - count if literal & 1 else count

    cdef int word_at(self, int position) noexcept:
        cdef int low = 0, high = self.starts.size - 1
        while high - low > 1:
            if self.starts.at[(low + high) // 2] <= position:
                low = (low + high) // 2
            else:
                high = (low + high) // 2
        return low

    cdef object sample(self, int word):
        return self.samples[word] if word < len(self.samples) else self.samples[0][:1]

    def plain(self, int node):
        return self.false_first(self.graph.checked(node))

    def digest(self, int literal):
        return self.digest_of(self.graph.checked(literal))

    def verdicts(self, int literal):
        cdef uint64_t* row = self.of(self.graph.checked(literal))
        cdef int k
        return [bit(row, self.starts.at[k + 1] - 1) != (literal & 1) for k in range(len(self.samples))]

    def positions(self, int literal):
        cdef uint64_t* row = self.of(self.graph.checked(literal))
        cdef int k
        return [k for k in range(self.starts.at[len(self.samples)]) if bit(row, k) != (literal & 1)]


cdef inline int bit(uint64_t* row, int position) noexcept:
    return row[position >> 6] >> (position & 63) & 1


cdef inline void flip(uint64_t* row, int position) noexcept:
    row[position >> 6] ^= <uint64_t>1 << (position & 63)


@cython.final
cdef class Partition:
    """The classes of nodes that have been equal, or opposite, on all words so far."""

    cdef Graph graph
    cdef Ints members, leaders  # of the classes with several: each literal, and its class's first

    def __cinit__(self, Simulation known not None, cone):
        cdef Table firsts = Table()
        cdef int node
        self.graph, self.members, self.leaders = known.graph, Ints(), Ints()
        firsts.reset(len(cone), self.graph.meter)
        for node in cone:
            node = known.false_first(self.graph.checked(node))
            self.enter(firsts, node, known.digest_of(node), 0)

    cdef int enter(self, Table firsts, int literal, uint64_t digest, int old) except -1:
        cdef int leader = first_with(firsts, digest, old, literal, self.graph.meter)
        if leader != literal:
            self.members.push(literal, self.graph.meter)
            self.leaders.push(leader, self.graph.meter)
        return self.graph.meter.spend(32)

    def __len__(self):
        return self.members.size

    def refine(self, Simulation batch not None):
        """Split the classes by one word for each difference within one, and give those words."""
        cdef Ints members = self.members, leaders = self.leaders
        cdef Table firsts = Table()
        cdef uint64_t* kept = batch.rows.at(SCRATCH)
        cdef uint64_t* own
        cdef uint64_t* other
        cdef uint64_t differs, sign, digest
        cdef int k, word, position, first
        telling = []
        memset(kept, 0, 8 * batch.width)
        for k in range(members.size):
            self.graph.meter.spend(batch.width // 4)
            own, other = batch.of(members.at[k]), batch.of(leaders.at[k])
            sign, first = sign_mask(members.at[k] ^ leaders.at[k]), -1
            for word in range(batch.width):
                differs = own[word] ^ other[word] ^ sign
                if differs & kept[word]:
                    first = -1
                    break
                if differs and first < 0:
                    first = 64 * word + ones_in((differs & -differs) - 1)
            if first >= 0:
                word = batch.word_at(first)
                telling.append(batch.sample(word))
                for position in range(batch.starts.at[word], batch.starts.at[word + 1]):
                    flip(kept, position)
        self.members, self.leaders = Ints(), Ints()
        firsts.reset(members.size, self.graph.meter)
        for k in range(members.size):
            own, other = batch.of(members.at[k]), batch.of(leaders.at[k])
            sign, digest = sign_mask(members.at[k] ^ leaders.at[k]), 0
            for word in range(batch.width):
                differs = (own[word] ^ other[word] ^ sign) & kept[word]
                if differs:
                    digest += scrambled(differs + word * 0xD6E8FEB86659FD93ULL)
            first_with(firsts, 0, leaders.at[k], leaders.at[k], self.graph.meter)
            self.enter(firsts, members.at[k], digest, leaders.at[k])
        return telling


cdef int first_with(Table firsts, uint64_t digest, int tag, int literal, Meter meter) except -1:
    """The first literal that was entered under this digest and tag."""
    cdef Slot* slot = firsts.find(<int>digest, <int>(digest >> 32), tag)
    if slot.value != VACANT:
        return slot.value
    firsts.store(slot, Slot(<int>digest, <int>(digest >> 32), tag, literal), meter)
    return literal
