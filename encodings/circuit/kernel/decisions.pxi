# The choice of the next variable to decide: the one that was last in a conflict. The variables are
# a linked list, and a conflict moves its own to the front (VMTF; Biere and Fröhlich, "Evaluating
# CDCL variable scoring schemes", 2015). Unlike a heap it costs nothing in a call without conflicts.

cdef enum:
    NO_VARIABLE = -1
    LAST_STAMP = 1 << 30


cdef class Decider(Propagator):
    cdef int front, back
    cdef int cursor  # every variable before it has a value, or is out of focus
    cdef Ints keys

    def __cinit__(self, *_):
        self.front = self.back = self.cursor = NO_VARIABLE
        self.keys = Ints()

    @cython.final
    cdef inline void enlist(self, int index) noexcept:
        """At the back, unless it is in the list, or is to stay out of it."""
        cdef Variable* variable = self.variables + index
        if variable.listed:
            return
        variable.listed, variable.before, variable.after = True, self.back, NO_VARIABLE
        if self.back == NO_VARIABLE:
            self.front = index
        else:
            self.variables[self.back].after = index
        variable.stamp = 0 if self.back == NO_VARIABLE else self.variables[self.back].stamp - 1
        self.back = index
        if self.cursor == NO_VARIABLE:
            self.cursor = index

    @cython.final
    cdef int promote(self, Ints indices) except -1:
        """Move variables that have values to the front. They keep their order."""
        cdef Variable* variables = self.variables
        cdef Variable* variable
        cdef int k, index, stamp = 0
        self.keys.reserve(2 * <size_t>indices.size + 2, self.meter)
        cdef uint64_t* keys = <uint64_t*>self.keys.at
        for k in range(indices.size):
            keys[k] = <uint64_t>(<long long>variables[indices.at[k]].stamp + (1LL << 31)) << 32 | indices.at[k]
        qsort(keys, indices.size, sizeof(uint64_t), compare_words)
        for k in range(indices.size):
            index = <int>keys[k]
            variable = variables + index
            if variable.before == NO_VARIABLE:  # it is at the front, or not in the list
                continue
            variables[variable.before].after = variable.after
            if variable.after == NO_VARIABLE:
                self.back = variable.before
            else:
                variables[variable.after].before = variable.before
            variable.before, variable.after = NO_VARIABLE, self.front
            variable.stamp = variables[self.front].stamp + 1
            variables[self.front].before = index
            self.front = index
        self.cursor = index = self.front
        if index != NO_VARIABLE and variables[index].stamp > LAST_STAMP:
            while index != NO_VARIABLE:
                variables[index].stamp, index, stamp = stamp, variables[index].after, stamp - 1
        return 0

    @cython.final
    cdef void backtrack(self, int level) noexcept:
        cdef int literal
        if self.levels.size > level:
            while self.trail.size > self.levels.at[level]:
                literal = pop(self.trail)
                self.literals[literal].value = self.literals[literal ^ 1].value = 0
                self.variables[literal >> 1].negative = literal & 1
            self.levels.size, self.head, self.cursor = level, self.trail.size, self.front

    @cython.final
    cdef inline int decision(self) noexcept:
        """A literal without a value, or -1 if all have one."""
        cdef Variable* variable
        while self.cursor != NO_VARIABLE:
            variable = self.variables + self.cursor
            if (variable.focus == IN_FOCUS or not self.focused) and self.literals[2 * self.cursor].value == 0:
                return 2 * self.cursor + variable.negative
            self.cursor = variable.after
        return -1
