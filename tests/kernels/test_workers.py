import time
from operator import call
from threading import Barrier, Event, active_count, current_thread, main_thread

import pytest

from graphfit.kernels.workers import Workers


def test_an_error_ends_a_long_task_at_its_next_step():
    started, steps = Event(), []

    def fail():
        started.wait(60)
        raise KeyError

    def go_on():
        started.set()
        for step in range(2000):
            workers.run(steps.append, [(step,)])
            time.sleep(0.005)

    with pytest.raises(KeyError), Workers(2) as workers:
        workers.map(call, [fail, go_on])
    assert len(steps) < 2000


def test_tasks_run_side_by_side_and_an_error_on_a_helper_reaches_the_caller():
    both = Barrier(2, timeout=60)

    def meet():
        both.wait()
        if current_thread() is not main_thread():
            raise KeyError

    before = active_count()
    with pytest.raises(KeyError), Workers(2) as workers:
        workers.run(meet, [(), ()])
    assert active_count() <= before


def test_tasks_may_hand_out_tasks_of_their_own():
    with Workers(4) as workers:
        sums = workers.map(lambda size: sum(workers.map(abs, range(size))), range(60))
    assert sums == [size * (size - 1) // 2 for size in range(60)]
