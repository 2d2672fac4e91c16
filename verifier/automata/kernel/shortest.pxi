# The least accepted word: distances to acceptance, then at each step the least letter that gets
# nearer. The order of letters is the caller's and need not be the order of the tracks.
#
# An automaton that reads backward meets the most significant letter last. Then the states on
# shortest paths are listed, and thinned out from the far end, one letter at a time.

cdef enum:
    GATHERED = -2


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
    cdef int length  # of the word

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

    cdef object run(self, bint backward):
        cdef Parents parents = Parents()
        cdef Ints queue = Ints(), stack = Ints()
        self.meter.enter()
        self.measure(parents, queue, stack)
        self.meter.leave()
        cdef int initial = ~0
        self.length = self.distance[initial]
        if self.length < 0:
            return None
        self.failed.fill(self.automaton.node_count(), 0, self.meter)
        return self.from_far_end() if backward else self.from_near_end()

    cdef list from_near_end(self):
        cdef int goal, leaf = ~0
        word = []
        for goal in range(self.length - 1, -1, -1):
            word.append(self.least_letter(&leaf, 1, goal))
            leaf = self.search(&leaf, 1, goal)
        return word

    cdef list from_far_end(self):
        cdef int k, goal, start = 0, end
        cdef Ints leaves = Ints()
        leaves.push(~0, self.meter)
        self.stamp += 1
        layers, word = [], []
        for goal in range(self.length - 1, -1, -1):
            end = leaves.size
            layers.append((start, end))
            for k in range(start, end):
                self.gather(self.automaton.root.at[~leaves.at[k]], goal, leaves)
            start = end
        for k in range(1, leaves.size):
            self.distance[leaves.at[k]] = GATHERED - self.distance[leaves.at[k]]
        for goal, (start, end) in enumerate(reversed(layers)):
            word.append(self.least_letter(leaves.at + start, end - start, goal))
            for k in range(start, end):
                if not self.search(leaves.at + k, 1, goal):
                    self.distance[leaves.at[k]] = -1
        return word

    cdef int gather(self, int ref, int goal, Ints leaves) except -1:
        """List the leaves at distance `goal`, each once, and hide their distances meanwhile."""
        self.meter.tick()
        if self.distance[ref] != goal:
            return 0
        if ref < 0:
            self.distance[ref] = GATHERED - goal
            leaves.push(ref, self.meter)
        elif self.failed.at[ref] != self.stamp:
            self.failed.at[ref] = self.stamp
            self.gather(self.automaton.nodes()[ref].low, goal, leaves)
            self.gather(self.automaton.nodes()[ref].high, goal, leaves)
        return 0

    cdef list least_letter(self, int* leaves, int count, int goal):
        """Fix the tracks to the least letter that takes one of these states to distance `goal`."""
        cdef int track
        self.fixed.fill(len(self.order), -1, self.meter)
        for track in self.order:
            self.fixed.at[track] = 0
            if not self.search(leaves, count, goal):
                self.fixed.at[track] = 1
        return [track + LETTER for track in self.order if self.fixed.at[track]]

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

    cdef int search(self, int* leaves, int count, int goal) except NONE:
        """A successor of these states at distance `goal` that the fixed tracks allow, or 0."""
        cdef int k, found
        self.stamp += 1
        if self.stamp == MOST_ITEMS:
            self.stamp = 1
            self.failed.fill(self.failed.size, 0, self.meter)
        for k in range(count):
            found = self.reach(self.automaton.root.at[~leaves[k]], goal)
            if found:
                return found
        return 0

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
