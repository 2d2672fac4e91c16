# The cubes that IC3 has blocked, each with the highest frame in which it is.

cdef struct Blocked:
    uint64_t signature  # a bit for each literal, so that most tests of inclusion end at once
    int start  # in `literals`
    int size
    int level  # 0 once another cube has made it redundant
    int padding


@cython.final
cdef class BlockedCubes:
    cdef Ints cells, literals
    cdef Ints marks  # by literal: the number of the last cube that was marked and has it
    cdef int count, mark
    cdef Meter meter

    def __cinit__(self, Graph graph not None):
        self.cells, self.literals, self.marks, self.meter = Ints(), Ints(), Ints(), graph.meter
        self.marks.fill(2 * graph.size, 0, self.meter)

    cdef inline Blocked* at(self, int index) noexcept:
        """Valid until the next `add`."""
        return <Blocked*>self.cells.at + index

    cdef Ints cube(self, int index):
        cdef Ints cube = Ints()
        cdef int k
        for k in range(self.at(index).size):
            cube.push(self.literals.at[self.at(index).start + k], self.meter)
        return cube

    cdef uint64_t marked(self, Ints cube) except? 0:
        """Mark the cube's literals, and give its signature."""
        cdef uint64_t signature = 0
        cdef int k
        self.meter.spend(self.count // 4)
        self.mark = self.mark % LAST_STAMP + 1
        if self.mark == 1:
            self.marks.fill(self.marks.size, 0, self.meter)
        for k in range(cube.size):
            self.marks.at[cube.at[k]] = self.mark
            signature |= <uint64_t>1 << (scrambled(cube.at[k]) >> 58)
        return signature

    cdef inline int shared(self, Blocked* other) noexcept:
        """The number of its literals that are marked."""
        cdef int k, count = 0
        for k in range(other.start, other.start + other.size):
            count += self.marks.at[self.literals.at[k]] == self.mark
        return count

    cdef int level_of(self, Ints cube) except -1:
        """The highest frame in which some part of the cube is blocked, or 0."""
        cdef uint64_t signature = self.marked(cube)
        cdef Blocked* other
        cdef int k, level = 0
        for k in range(self.count):
            other = self.at(k)
            if other.level > level and not other.signature & ~signature and self.shared(other) == other.size:
                level = other.level
        return level

    cdef int add(self, Ints cube, int level) except -1:
        cdef uint64_t signature = self.marked(cube)
        cdef Blocked* other
        cdef int k
        for k in range(self.count):
            other = self.at(k)
            if 0 < other.level <= level and not signature & ~other.signature and self.shared(other) == cube.size:
                other.level = 0
        self.cells.reserve((<size_t>self.count + 1) * sizeof(Blocked) // sizeof(int), self.meter)
        self.at(self.count)[0] = Blocked(signature, self.literals.size, cube.size, level, 0)
        for k in range(cube.size):
            self.literals.push(cube.at[k], self.meter)
        self.count += 1
        return 0

    cdef void compact(self) noexcept:
        """Drop the redundant cubes. The others get new indices."""
        cdef Blocked cube
        cdef int k, count = self.count
        self.count = self.literals.size = 0
        for k in range(count):
            cube = self.at(k)[0]
            if cube.level:
                memmove(self.literals.at + self.literals.size, self.literals.at + cube.start, cube.size * sizeof(int))
                cube.start = self.literals.size
                self.at(self.count)[0] = cube
                self.literals.size += cube.size
                self.count += 1
