# The least accepted word: distances to acceptance, then at each step the least letter that gets
# nearer. The order of letters is the caller's and need not be the order of the tracks.


@cython.final
cdef class Descent:
    cdef Automaton automaton
    cdef Meter meter
    cdef list order  # letter tracks, counted from LETTER
    cdef Ints distances
    cdef int* distance  # ref -> the least number of further letters from a leaf under it, or -1
    cdef Ints fixed  # letter track -> 0, 1, or -1 while open
    cdef Ints failed  # node -> the stamp of the last search that found no way through it
    cdef int stamp

    def __cinit__(self, Automaton automaton, order, Meter meter):
        cdef int k
        self.automaton, self.meter = automaton, meter
        self.order = [track - LETTER for track in order]
        self.distances, self.fixed, self.failed = Ints(), Ints(), Ints()
        if sorted(self.order) != list(range(len(self.order))):
            raise ValueError("the order must name each letter track once")
        for k in range(automaton.node_count()):
            if not 0 <= automaton.nodes()[k].track - LETTER < len(self.order):
                raise ValueError("the order must name every track that is tested")

    cdef object run(self):
        cdef int track, state = 0, root, goal
        cdef Parents parents = Parents()
        cdef Ints queue = Ints(), stack = Ints()
        self.meter.enter()
        self.measure(parents, queue, stack)
        self.meter.leave()
        if self.distance[~0] < 0:
            return None
        self.failed.fill(self.automaton.node_count(), 0, self.meter)
        word = []
        for goal in range(self.distance[~0] - 1, -1, -1):
            root = self.automaton.root.at[state]
            self.fixed.fill(len(self.order), -1, self.meter)
            for track in self.order:
                self.fixed.at[track] = 0
                if self.search(root, goal) == 0:
                    self.fixed.at[track] = 1
            state = ~self.search(root, goal)
            word.append([track + LETTER for track in self.order if self.fixed.at[track]])
        return word

    cdef int measure(self, Parents parents, Ints queue, Ints stack) except -1 nogil:
        cdef int k, state, ref, parent, done = 0
        self.distances.fill(
            <size_t>self.automaton.root.size + self.automaton.node_count(), -1, self.meter
        )
        self.distance = self.distances.at + self.automaton.root.size
        for state in range(self.automaton.root.size):
            if self.automaton.output.at[state] == 1:
                self.distance[~state] = 0
                queue.push(~state, self.meter)
        if queue.size:
            parents.build(self.automaton, self.meter)
        while done < queue.size:
            stack.push(queue.at[done], self.meter)
            done += 1
            while stack.size:
                self.meter.tick()
                stack.size -= 1
                ref = stack.at[stack.size]
                for k in range(parents.first[ref], parents.first[ref + 1]):
                    parent = parents.items.at[k]
                    if self.distance[parent] >= 0:
                        continue
                    if parent < 0:
                        self.distance[parent] = self.distance[ref] + 1
                        queue.push(parent, self.meter)
                    else:
                        self.distance[parent] = self.distance[ref]
                        stack.push(parent, self.meter)
        return 0

    cdef int search(self, int root, int goal) except NONE:
        """A leaf at distance `goal` that the fixed tracks allow, or 0."""
        self.stamp += 1
        if self.stamp == MOST_ITEMS:
            self.stamp = 1
            self.failed.fill(self.failed.size, 0, self.meter)
        return self.reach(root, goal)

    cdef int reach(self, int ref, int goal) except NONE nogil:
        self.meter.tick()
        if self.distance[ref] != goal:
            return 0
        if ref < 0:
            return ref
        if self.failed.at[ref] == self.stamp:
            return 0
        self.failed.at[ref] = self.stamp  # a success ends the whole search
        cdef Node node = self.automaton.nodes()[ref]
        cdef int way = self.fixed.at[node.track - LETTER]
        cdef int leaf = 0 if way == 1 else self.reach(node.low, goal)
        return leaf if leaf or way == 0 else self.reach(node.high, goal)
