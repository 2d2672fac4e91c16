# The choice of a lemma to try. No proof rests on it.


def unseen_part(TwoFrameSolver solver not None, reasons, state, Simulation sampled not None, dict reached):
    cdef Graph graph = solver.graph
    cdef NodeMap given = NodeMap(graph, reasons)
    cdef Ints order = Ints()
    cdef int k, word, literal, kind, width = sampled.width
    cdef uint64_t common, sign
    cdef uint64_t* own
    cdef uint64_t* rest
    cdef uint64_t* kept
    literals = {*state, *reasons}
    cdef int count = len(literals)
    order.reserve(2 * count + 2, graph.meter)
    cdef uint64_t* keys = <uint64_t*>order.at  # the worth of a literal, and then the literal
    for k, literal in enumerate(literals):
        kind = 0 if not solver.inside.has(graph.checked(literal)) else 1 + (graph.gate(literal).op != AND)
        keys[k] = <uint64_t>(4 * (given.has(literal) or kind == 1) + kind) << 60 | literal
        keys[k] |= <uint64_t>min(64 * width - sampled.count_of(literal), (1 << 28) - 1) << 32
    qsort(keys, count, sizeof(uint64_t), compare_words)

    # Row k, and `states[k]`: where the last k literals hold together.
    cdef Rows rows = Rows(width, graph.meter)
    rows.reserve(count + 2)
    memset(rows.at(rows.add()), 0xFF, 8 * width)
    states, common = [-1], True
    for k in range(count):
        literal, common = <int>keys[count - 1 - k], 0
        kept = rows.at(rows.add())
        own, sign, rest = sampled.of(literal), sign_mask(literal), rows.at(k)
        for word in range(width):
            kept[word] = rest[word] & (own[word] ^ sign)
            common |= kept[word]
        states.append(states[k] & reached.get(literal, 0))
        if not common and not states[k + 1]:  # the literals before these can all go
            break
    else:
        return ()

    # Drop literals, the least worthy first, while those that are left hold nowhere together.
    cube, kept_states, kept = [], -1, rows.at(rows.add())
    memset(kept, 0xFF, 8 * width)
    for k in reversed(range(len(states) - 1)):
        literal, rest, common = <int>keys[count - 1 - k], rows.at(k), 0
        for word in range(width):
            common |= kept[word] & rest[word]
        if common or kept_states & states[k]:
            cube.append(literal)
            own, sign = sampled.of(literal), sign_mask(literal)
            for word in range(width):
                kept[word] &= own[word] ^ sign
            kept_states &= reached.get(literal, 0)
    return tuple(sorted(cube))
