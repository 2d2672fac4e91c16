"""Batches on several threads."""

import threading

import pytest

from starfree.engines.enclosure.batches import for_each, on_threads
from starfree.runtime.budget import Budget
from starfree.runtime.scheduler import Scheduler


def test_batches_run_side_by_side_and_give_their_results_in_order():
    both = threading.Barrier(2, timeout=60)

    def square(number):
        both.wait()
        return number**2

    with on_threads(2):
        assert for_each(square, range(6)) == [0, 1, 4, 9, 16, 25]


def test_one_thread_is_the_callers():
    assert set(for_each(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_an_error_in_a_batch_reaches_the_caller_and_leaves_no_thread():
    threads = set()

    def inverse(number):
        threads.add(threading.current_thread())
        return 1 / number

    with on_threads(3), pytest.raises(ZeroDivisionError):
        for_each(inverse, range(-20, 20))
    assert not any(each.is_alive() for each in threads - {threading.current_thread()})


def test_ctrl_c_ends_the_batches_that_are_under_way():
    both, caller = threading.Barrier(2, timeout=60), threading.get_ident()
    budget = Budget(10)

    def endless(_):
        both.wait()
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        while True:
            budget.check()

    with on_threads(2), pytest.raises(KeyboardInterrupt):
        for_each(endless, range(2))
    assert budget.remaining()


def test_a_scheduler_can_pause_and_end_the_work_between_batches():
    done = []

    def work():
        with on_threads(2):
            return for_each(lambda number: done.append(number) or Budget().check(), range(100))

    with Scheduler(quantum=0) as scheduler:
        scheduler.start("batches", work, 1)
        scheduler.step()
    assert done == [0]
