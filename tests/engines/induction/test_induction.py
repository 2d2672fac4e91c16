"""The induction engine: what it proves, and above all what it must not."""

import itertools
import pickle
from collections import Counter
from dataclasses import replace
from random import Random

import families
import pytest
from helpers import EXAMPLES, parsed, seeded
from mixed import mixed_text

import starfree
from starfree.circuit.graph import TRUE, Circuit
from starfree.circuit.kernel._kernel import Lemma, Lemmas, differences
from starfree.circuit.simulation import Simulation, as_sample
from starfree.core.options import Options
from starfree.core.words import Signature
from starfree.engines import induction
from starfree.engines.automaton import abstraction
from starfree.engines.bounded.blasting import MiterBlasting
from starfree.engines.bounded.search import search
from starfree.engines.evidence import Evidence
from starfree.engines.induction.correspondence import Correspondence
from starfree.engines.induction.evidence import OrderedLemmas
from starfree.engines.induction.ic3 import reaching_word
from starfree.engines.induction.passes import Passes
from starfree.engines.induction.prover import InductionProver
from starfree.engines.induction.recheck import follows, require_valid
from starfree.engines.induction.sweep import Sweep
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.miter import miter_of
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.fuzz.referee import as_word
from starfree.runtime.budget import Budget


def programs(pair):
    return tuple(starfree.parse(text, "brasp") for text in pair[:2])


def goal(*sides, seconds=60):
    signature = Signature(sides[0].alphabet, sides[0].props)
    question = Problem("equiv" if len(sides) == 2 else "empty", sides, signature)
    return miter_of(question, Circuit(signature, Budget(seconds), marks_vectors=True))


def swept(*sides):
    """The first finding of sweeping alone, with its lemmas checked again."""
    passes = Passes(goal(*sides))
    while not (found := passes.run()).decided and not passes.spent:
        pass
    assert not found.proved or follows(found.proof)
    return found, passes


def changed_pair(rng):
    """A program against a rewrite of itself, of a mutation, or of one that shows only late."""
    while True:  # most programs are constant
        left = random_program(rng, size=rng.randint(2, 7))
        if len({left.accepts(word) for word in short_words(left, 16)[1:]}) > 1:
            break
    factor = tuple(rng.choices(letters(left.symbols, left.props), k=rng.randint(4, 12)))
    right = rng.choice([left, left.mutated(rng), left.trapped(rng, factor)])
    for _ in range(rng.randint(1, 2)):
        right = right.rewritten(rng)
    return rng.sample([parsed(left), parsed(right)], 2)


@pytest.fixture
def blind(configure):
    """Simulation sees a few very short words, and so proposes false equalities everywhere."""
    configure({"induction.longest_sample": 3, "induction.batch_positions": 16})


def require_agreement(rng):
    left, right = changed_pair(rng)
    check = rng.choice([starfree.equivalent, starfree.equivalent, starfree.subset])
    exact, ours = (check(left, right, engine=engine) for engine in ("automaton", "induction"))
    assert exact.verdict != "unknown"
    assert (ours.verdict, ours.counterexample) == (exact.verdict, exact.counterexample)
    if check is starfree.equivalent and exact.counterexample and exact.counterexample.length:
        passes = Passes(goal(left, right))  # with no search to get there first
        assert not passes.run().proved
        word = reaching_word(*passes.reduced().miter[:2])
        assert left.accepts(word) != right.accepts(word)


@seeded(60)
def test_it_never_contradicts_the_automaton_engine(rng):
    require_agreement(rng)


@seeded(60)
def test_nor_does_it_when_simulation_misleads(rng, blind):
    require_agreement(rng)


@seeded(30)
def test_every_lemma_holds_on_long_words_and_passes_the_second_check(rng, blind):
    left, right = changed_pair(rng)
    circuit, _, _ = sides = goal(left, right)
    passes = Passes(sides)
    passes.run()
    words = [
        as_sample(as_word(rng.choices(letters(left.alphabet, left.props), k=n)), circuit.signature)
        for n in [*range(1, 40)] * 5
    ]
    run = Simulation(circuit, words, circuit.nodes())
    for cube in itertools.chain.from_iterable(lemma.cubes for lemma in passes.lemmas.proved()):
        assert not set.intersection(*(set(run.positions(literal)) for literal in cube))
    assert follows(passes.reduced().lifted(EngineResult("", proof=Evidence())).proof)


@seeded(60)
def test_simulation_agrees_with_the_definitions(rng):
    program = random_program(rng)
    circuit, _, (verdict,) = goal(parsed(program))
    words = [rng.choices(letters(program.symbols, program.props), k=n) for n in (3, 1, 12, 2, 7)]
    run = Simulation(
        circuit, [as_sample(as_word(w), circuit.signature) for w in words], circuit.cone([verdict])
    )
    assert run.verdicts(verdict) == [*map(program.accepts, words)]


# Left is "not the first position" and Right "not the last". The claim that Left never holds has its
# base case at the left end, and the claim that Right never holds at the right end. The step of each
# follows from the other, for if there is a next position then Right holds. Both are false.
CIRCULAR = """
alphabet a
Left(i) := rightmost [j<i, 1] 1 : 0
Right(i) := leftmost [i<j, 1] 1 : 0
"""


def test_the_two_directions_do_not_assume_each_other(configure):
    configure({"induction.longest_sample": 1})
    either = starfree.parse(f"{CIRCULAR}Y(i) := rightmost [1, Left(j) | Right(j)] 1 : 0", "brasp")
    never = starfree.parse("alphabet a\nY(i) := 0", "brasp")
    found, passes = swept(either, never)
    assert not found.decided  # all samples have one position, and on those the two agree
    assert passes.verdicts == [{False}, {False}]
    assert str(starfree.equivalent(either, never, engine="induction").counterexample) == "aa"

    circuit = Circuit(Signature(("a",), ()), Budget())
    left, right = (circuit.nearest(side, TRUE, TRUE) for side in ("before", "after"))
    cone = circuit.cone([left, right])
    sampled = Simulation(circuit, [("\0",)], cone)
    assert not InductionProver(
        [(left,), (right,)], Lemmas(circuit, cone), sampled, 1000, None
    ).prove(cone)
    circular = [Lemma(((left,),), "left"), Lemma(((right,),), "right")]
    mixed = [[Lemma(((left,), (right,)), start)] for start in ("left", "right", None)]
    for lemmas in (circular, circular[::-1], *mixed):
        assert not follows(OrderedLemmas(circuit, lemmas, [(left,)]))


@seeded(60)
def test_equalities_proved_together_hold_on_all_short_words(rng, configure):
    """One sample of one letter proposes nearly every equality, and few calls end many attempts."""
    configure({"induction.joint_calls": rng.choice([rng.randint(50, 500), 10**5])})
    left, right = changed_pair(rng)
    circuit, fails, _ = goal(left, right)
    cone, alphabet = circuit.cone([fails]), letters(left.alphabet, left.props)
    words = [
        as_sample(as_word(word), circuit.signature)
        for length in range(1, 11)
        if len(alphabet) ** length <= 1024
        for word in itertools.product(alphabet, repeat=length)
    ]
    lemmas, sampled = Lemmas(circuit, cone), Simulation(circuit, words[:1], cone)
    for end in rng.choices(["left", "right"], k=3):
        Correspondence(lemmas, sampled, cone, 1).merge_from(end)
    run = Simulation(circuit, words, circuit.nodes())
    assert all(run.positions(a) == run.positions(b) for a, b in lemmas.equalities())
    claims = [cube for pair in lemmas.equalities() for cube in differences(*pair)]
    assert follows(OrderedLemmas(circuit, lemmas.proved(), claims))


@pytest.mark.parametrize("name", ["ordered_32", "keyed_16"])
def test_one_pass_proves_what_needs_all_equalities_together(name, configure):
    assert Passes(goal(*programs(families.named(name)))).run().proved
    configure({"induction.joint_calls": 0})
    assert not Passes(goal(*programs(families.named(name)))).run().proved


def test_a_proof_with_a_lemma_left_out_fails_the_second_check():
    proof = swept(*programs(families.moved(8, seed=1)))[0].proof
    assert follows(proof)
    assert not follows(replace(proof, lemmas=[k for k in proof.lemmas if k.start is None]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["refactored", "moved"])
def test_sweeping_alone_proves_rewrites(family, seed):
    found, passes = swept(*programs(families.FAMILIES[family](40, seed)))
    assert found.proved
    assert {"left", "right"} <= {lemma.start for lemma in passes.lemmas.proved()}


@pytest.mark.parametrize(("vectors_per_retry", "proved"), [(10**9, False), (10, True)])
def test_pairing_goes_on_past_vectors_that_need_more_effort(
    vectors_per_retry, proved, configure, monkeypatch
):
    configure({"induction.vectors_per_retry": vectors_per_retry, "induction.use_flat_sweep": False})
    miter, same_job = goal(*programs(families.reworked(200))), Sweep._same_job
    hard = [*filter(miter.circuit.is_vector, miter.circuit.nodes())][200:204]

    def too_hard_at_first(sweep, regions, vector, twin):
        return (sweep._effort > 1 or twin not in hard) and same_job(sweep, regions, vector, twin)

    monkeypatch.setattr(Sweep, "_same_job", too_hard_at_first)
    assert Passes(miter).run().proved == proved


@pytest.mark.parametrize("name", ["refactored_25", "recall_7", "dyck2_7"])
def test_sweeping_alone_proves_what_the_compiler_makes(name):
    source = programs(families.named(name))[0]
    assert swept(source, starfree.convert(source, "transformer"))[0].proved


@seeded(4)
def test_two_passes_prove_a_compiled_program_whatever_its_seed(rng):
    source = starfree.parse(mixed_text(70, rng.getrandbits(32)), "brasp")
    passes = Passes(goal(source, starfree.convert(source, "transformer")))
    assert (found := passes.run()).proved or (found := passes.run()).proved
    assert follows(found.proof)


@pytest.mark.parametrize("name", ["window_7", "stair_9", "dyck2_3", "dyck2_deeper_3", "counter_3"])
def test_what_sweeping_leaves_is_decided(name):
    pair = families.named(name)
    result = starfree.equivalent(*programs(pair), engine="induction")
    assert (result.engine, result.verdict) == (
        "induction",
        "refuted" if pair.shortest else "proved",
    )
    assert not pair.shortest or result.counterexample.length == pair.shortest


@pytest.mark.parametrize(("step", "backward"), [("Y", False), ("X", True)])
def test_the_search_finds_the_least_word_from_either_end(step, backward):
    text = f"F(b & {step}(c & {f'{step} ' * 9}((a | c) & {step} b)))"
    spec = starfree.convert(starfree.parse(f"alphabet a b c\n{text}", "ltl"), "brasp")
    miter = goal(spec)
    assert MiterBlasting(miter, Budget(), ()).backward == backward
    problem = Problem("empty", (spec,), miter.circuit.signature, miter=miter)
    found = search(problem, "cadical", None, Budget(20), lambda _: None)
    assert found.least
    assert "".join(found.word.symbols) == ("bcaaaaaaaaab" if backward else "baaaaaaaaacb")


def test_vectors_of_large_programs_are_compared():
    left, right = programs(families.moved(60))
    assert starfree.equivalent(right, left, vectors="V30,V59", engine="induction")


def test_a_side_that_accepts_nothing_is_remarked_on():
    result = starfree.subset(
        "ltl:F(l & (l U r) & G !r)", EXAMPLES / "dyck2.brasp", engine="induction"
    )
    assert "the left side accepts no non-empty word" in result.notes


def test_the_automaton_engine_takes_over_above_what_was_merged():
    """The sides count from opposite ends, and what they count is a vector of a large program."""
    tops = (top.split("\n", 3)[3].replace("Q_a", "W") for top in families.stair(40)[:2])
    tops = (f"W(i) := Y(i) & !Q_c(i)\n{top}" for top in tops)
    sides = programs([*map(str.__add__, families.recall(8), tops)])
    passes = Passes(goal(*sides))
    assert not passes.run().decided
    assert abstraction.decide(passes.reduced().miter).proved


def test_the_abstraction_proves_nothing_false(configure):
    configure({"induction.max_effort": 0})  # so that the proofs are the abstraction's own
    outcomes = Counter()
    for seed in range(60):
        rng = Random(seed)
        shared = random_program(rng, size=5)
        left, right = parsed(shared), parsed(shared.mutated(rng))
        proved = abstraction.decide(Passes(goal(left, right, seconds=2)).reduced().miter).proved
        exact = starfree.equivalent(left, right, engine="automaton", nonempty=True)
        outcomes[proved, exact.verdict] += 1
    assert not outcomes[True, "refuted"]
    assert outcomes[True, "proved"] >= 10, outcomes
    assert outcomes[False, "refuted"] >= 10, outcomes


@pytest.mark.parametrize("part", ["IC3", "bounded search"])
def test_a_cross_check_catches_a_false_merge_whichever_part_ends_the_proof(
    part, configure, monkeypatch
):
    configure(
        {"induction.always_rechecked": 0, "induction.max_effort": 0, "portfolio.shallow_length": 0}
    )
    left, right = programs(families.stair(3))[0], programs(families.stair(4))[1]
    real = Passes.reduced

    def wrongly_reduced(passes):
        passes.lemmas.merge(*passes._miter.sides)
        return real(passes)

    monkeypatch.setattr(Passes, "reduced", wrongly_reduced)
    signature = Signature(left.alphabet, ())
    problem = Problem("equiv", (left, right), signature, None, None if part == "IC3" else 5)
    if part != "IC3":
        monkeypatch.setattr(induction, "_by_reachability", lambda _: EngineResult("induction"))
    trusting = induction.decide(problem, Options(), Budget(60), lambda _: None)
    assert trusting.account[-1] == f"settled by {part}"
    with pytest.raises(starfree.InternalError, match="lemma"):
        induction.decide(problem, Options(cross_check=True), Budget(60), lambda _: None)


def test_an_invariant_that_lacks_a_cube_fails_the_second_check():
    invariant = reaching_word(*goal(*programs(families.stair(3)))[:2])
    require_valid(copy := pickle.loads(pickle.dumps(invariant)))
    for cubes in (copy.cubes[:1], (*copy.cubes, ())):
        with pytest.raises(starfree.InternalError, match="lemma"):
            require_valid(replace(copy, cubes=cubes))
