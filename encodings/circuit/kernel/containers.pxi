# Containers whose cost depends on what they hold, and not on the size of the circuit.


@cython.final
cdef class NodeMap:
    """A map from nodes to numbers, or just a set of nodes. A key's sign is ignored.

    From Python the numbers are literals, and a negated key has the negated value.
    """

    cdef Table table
    cdef Ints keys  # in the order in which they came
    cdef Meter meter

    def __cinit__(self, Graph graph not None, nodes=None):
        self.table, self.keys, self.meter = Table(), Ints(), graph.meter
        self.table.reset(32, self.meter)
        if nodes is not None:
            for node in nodes:
                self.add(node)

    cdef inline int clear(self) except -1:
        self.keys.size = 0
        return self.table.reset(0, self.meter)

    cdef inline bint has(self, int node) noexcept:
        return self.table.find(node & -2, 0, 0).value != VACANT

    cdef inline int get(self, int node, int default) noexcept:
        cdef int value = self.table.find(node & -2, 0, 0).value
        return default if value == VACANT else value

    cdef inline int put(self, int node, int value) except -1:
        cdef Slot* slot = self.table.find(node & -2, 0, 0)
        if slot.value != VACANT:
            slot.value = value
            return 0
        self.table.store(slot, Slot(node & -2, 0, 0, value), self.meter)
        self.keys.push(node & -2, self.meter)
        return self.meter.spend(4)

    cdef inline bint add(self, int node) except -1:
        """Whether the node is new."""
        if self.has(node):
            return False
        self.put(node, 0)
        return True

    cdef inline int carry(self, int literal) except -1:
        cdef int value = self.get(literal, -1)
        if value < 0:
            raise KeyError(literal)
        return value ^ (literal & 1)

    def __len__(self):
        return self.keys.size

    def __contains__(self, int literal):
        return self.has(literal)

    def __getitem__(self, int literal):
        return self.carry(literal)

    def __setitem__(self, int literal, int value):
        if value < 0:
            raise ValueError(f"{value} is no literal")
        self.put(literal, value ^ (literal & 1))


cdef int compare_ints(const void* a, const void* b) noexcept nogil:
    return ((<int*>a)[0] > (<int*>b)[0]) - ((<int*>a)[0] < (<int*>b)[0])


cdef int compare_words(const void* a, const void* b) noexcept nogil:
    return ((<uint64_t*>a)[0] > (<uint64_t*>b)[0]) - ((<uint64_t*>a)[0] < (<uint64_t*>b)[0])


cdef inline void sort_ints(Ints items) noexcept:
    if items.size > 1:
        qsort(items.at, items.size, sizeof(int), compare_ints)


cdef list as_list(Ints items):
    return [items.at[k] for k in range(items.size)]


cdef inline int pop(Ints stack) noexcept:
    stack.size -= 1
    return stack.at[stack.size]


cdef int heap_push(Ints heap, int item, Meter meter) except -1:
    cdef int place = heap.size
    heap.push(item, meter)
    while place and heap.at[(place - 1) // 2] > item:
        heap.at[place] = heap.at[(place - 1) // 2]
        place = (place - 1) // 2
    heap.at[place] = item
    return 0


cdef int heap_pop(Ints heap) noexcept:
    """Removes the least item."""
    cdef int least = heap.at[0], item = pop(heap), place = 0, child = 1
    while child < heap.size:
        child += child + 1 < heap.size and heap.at[child + 1] < heap.at[child]
        if heap.at[child] >= item:
            break
        heap.at[place] = heap.at[child]
        place, child = child, 2 * child + 1
    heap.at[place] = item
    return least
