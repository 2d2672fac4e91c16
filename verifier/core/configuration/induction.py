"""Settings of the induction engine."""

from typing import NamedTuple


class InductionSettings(NamedTuple):
    """Sweeping goes in passes, whose *effort* doubles from 1. A call is one to a SAT solver."""

    max_effort: int = 16  # 0 turns sweeping off
    sweeping_first: bool = False  # a pass keeps its turn, so no right answer can hide a wrong one
    lemmas_only: bool = False  # the proof is to be one list of lemmas (flatten.py)
    use_search: bool = True  # without bounded search, a counterexample need not be the least
    shrinkage: float = 0.9  # of the reduced circuit, at which the other provers start again on it
    small_circuit: int = 1000  # nodes, for each of which the other provers give the first pass
    first_wait: float = 0.1  # so many seconds by itself
    good_gain: float = 0.05  # of the nodes, that a pass must merge for the next to be favoured
    favour: float = 4  # the weight of sweeping while it gains that much; a prover has about 1
    disfavour: float = 0.1  # and once it does not
    search_weight: float = 0.2  # of bounded search, where the samples speak for a proof
    always_rechecked: int = 1000  # nodes, up to which the lemmas are checked a second time
    remark_seconds: float = 0.2  # for showing that a side accepts every word, or none
    restored_nodes: int = 4  # that an abstraction puts back first; the number grows each time
    free_part: float = (
        0.5  # of the nodes, that both sides must share for a search to leave them out
    )

    # Simulation
    batch_positions: int = 8192  # in one batch of words
    batch_bits: int = 2**28  # for one batch, over all nodes
    longest_sample: int = 2048

    # Sweeping, at effort 1. Each number grows with the effort.
    use_regions: bool = True
    unpaired_levels: int = 3  # of vectors without a partner that a candidate may read through
    passed_vectors: int = 8  # with a partner, that a region may pass through
    candidates: int = 3  # for one vector
    region_gates: int = 2000
    vector_calls: int = 500  # for two vectors that agree in their region
    spare_calls: int = 100  # if one of them has a partner already
    gate_calls: int = 60  # for two other nodes that agree there
    doubtful_calls: int = 16  # for a pair that agrees only without noise
    credit: int = 400  # calls that doubtful pairs may waste
    patience: int = 3000  # calls that pairs in regions may waste, before each gets fewer
    idle_vectors: int = 150  # in a row that find no new partner, after which regions give up
    first_gates: int = 48  # that a two-frame solver starts with
    joint_calls: int = 4000  # for all equalities in one induction,
    joint_gates: int = 3000  # if the circuit is no larger
    use_flat_sweep: bool = True
    flat_conflicts: int = 5000  # in one call
    flat_tries: int = 12  # twins for one node, around the highest node that it reads
    flat_allowance: int = 600  # for one pair: the squared lengths of lemmas about unlike lookups
    flat_credit: int = 1200  # of such allowances, that comparisons which fail may use up
    flat_misses: int = 30  # operands that find no twin while no lookup does, before it ends

    # Sweeping, at any effort
    reward: int = 20  # calls that a success adds to the credit
    flat_spare_gates: int = 300  # from earlier questions, that the flat sweep's solver may keep
    impatience: int = 6  # the factor by which calls get fewer when patience is spent
    vectors_per_partner: int = 5  # pairing has stalled where fewer find a first partner
    retried_vectors: int = 24  # on each side of where pairing stalls, that get twice the effort
    vectors_per_retry: int = 200  # that pay for a retry: those gone through, and a tenth of all
    few_twins: int = 3  # up to which the flat sweep tries a vector that no lookup reads
    conflicts_per_call: int = 20  # in any one call of a proof, times the calls that it is allowed
    first_claims: int = 6  # in a proof's first induction, which is on the goal itself
    widening: int = 8  # gates taken in below each free node that matters; it doubles
    eager_widening: int = 32  # up to this, and within a region, widening comes before guessing
    recent_lemmas: int = 128  # about one node, that a two-frame solver is given

    # IC3
    reachable_nodes: int = 4000  # at which its weight is 1; it seldom ends on many more
    solver_calls: int = 1500  # after which a solver is made anew, without its retired clauses
    failed_drops: int = 32  # of literals in a row, after which a cube is taken as it is

    # Interpolation gives up beyond any of these.
    interpolation_depth: int = 3  # positions that it looks ahead
    interpolant_nodes: int = 30  # for each node of the circuit
    interpolant_conflicts: int = 4000  # for one interpolant
