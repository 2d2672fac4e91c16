from contextlib import suppress

from starfree import Undecided
from starfree.core.caching import cached_property
from starfree.runtime.budget import Budget
from starfree.runtime.scheduler import Scheduler


def test_a_scheduler_inside_a_task_leaves_the_other_tasks_their_turns():
    budget = Budget(30)

    def endless():
        with suppress(Undecided):
            while True:
                budget.check()
        return "gave up"

    def nested():
        with Scheduler() as inner:
            inner.start("endless", endless, 1)
            while (result := inner.step()[1]) is None:
                pass
        return result

    with Scheduler() as outer:
        outer.start("nested", nested, 1)
        outer.start("quick", lambda: "done", 1)
        assert [outer.step(), outer.step()] == [("nested", None), ("quick", "done")]


def test_a_task_that_is_paused_in_a_cached_property_holds_up_no_other():
    class Slow:
        @cached_property
        def value(self):
            Budget().check()
            return "done"

    with Scheduler(quantum=0) as scheduler:
        for name in "ab":
            scheduler.start(name, lambda: Slow().value, 1)
        results = [scheduler.step()[1] for _ in range(4)]
    assert (results.count(None), results.count("done")) == (2, 2)
