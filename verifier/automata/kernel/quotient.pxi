# One state for each block of a partition, and one node for each distinct diagram, in place.
#
# Constructions number their states breadth-first and their nodes depth-first, low branch first.
# Keeping the first of each kind keeps that order, so equal languages come out numbered alike.


cdef Automaton minimal(Automaton automaton, Meter meter):
    """Minimise a new automaton, all of whose states can be reached."""
    cdef Partition partition = Partition(automaton, meter)
    cdef Quotient quotient = Quotient(partition)
    meter.enter()
    cdef bint stable = quotient.run()
    meter.leave()
    if not stable:
        raise ArithmeticError("two diagrams have the same fingerprint")
    return automaton


@cython.final
cdef class Quotient:
    cdef Automaton automaton
    cdef Partition partition
    cdef Meter meter
    cdef Ints leaf  # old state -> new leaf
    cdef Ints unique  # the new nodes, placed by fingerprint; -1 is vacant

    def __cinit__(self, Partition partition):
        self.partition, self.automaton, self.meter = partition, partition.automaton, partition.meter
        self.leaf, self.unique = partition.place, Ints()

    cdef int run(self) except -1 nogil:
        """Whether all states of each block have exactly the same transitions."""
        self.partition.refine(self.automaton.output.at)
        self.partition.sign_all()
        self.number_blocks()
        self.share_nodes()
        cdef int* root = self.automaton.root.at
        cdef int* output = self.automaton.output.at
        cdef int state, new, count = 0
        for state in range(self.automaton.root.size):
            new = ~self.leaf.at[state]
            if new == count:
                root[new], output[new] = self.image(root[state]), output[state]
                count += 1
            elif root[new] != self.image(root[state]) or output[new] != output[state]:
                return False
        self.automaton.root.shrink(count)
        self.automaton.output.shrink(count)
        return True

    cdef int number_blocks(self) except -1 nogil:
        cdef int state, block, count = 0
        self.unique.fill(self.partition.start.size, NONE, self.meter)
        for state in range(self.automaton.root.size):
            block = self.partition.block.at[state]
            if self.unique.at[block] == NONE:
                self.unique.at[block] = ~count
                count += 1
            self.leaf.at[state] = self.unique.at[block]
        return 0

    cdef inline int image(self, int ref) noexcept nogil:
        """A node's new ref takes the place of its fingerprint."""
        return self.leaf.at[~ref] if ref < 0 else <int>self.partition.prints[ref]

    cdef inline size_t home(self, int ref) noexcept nogil:
        return (self.partition.prints[ref] >> 32) * <uint64_t>self.unique.size >> 32

    cdef int share_nodes(self) except -1 nogil:
        cdef Node* nodes = self.automaton.nodes()
        cdef Node node
        cdef int k, ref, count = 0, total = self.automaton.node_count()
        cdef size_t slot
        self.unique.fill(2 * <size_t>total + 1, -1, self.meter)
        for k in range(total):
            self.meter.tick()
            if k + AHEAD < total:
                prefetch(self.unique.at + self.home(k + AHEAD))
            node = Node(nodes[k].track, self.image(nodes[k].low), self.image(nodes[k].high))
            ref = node.low
            if node.low != node.high:
                slot = self.home(k)
                ref = self.unique.at[slot]
                while ref >= 0 and memcmp(nodes + ref, &node, sizeof(Node)):
                    slot = slot + 1 if slot + 1 < <size_t>self.unique.size else 0
                    ref = self.unique.at[slot]
                if ref < 0:
                    ref = self.unique.at[slot] = count
                    nodes[count] = node
                    count += 1
            self.partition.prints[k] = <uint32_t>ref
        self.automaton.cells.shrink(3 * count)
        return 0
