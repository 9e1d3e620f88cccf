"""Learning while collecting, in one process.

A thread makes the updates that earlier rounds paid for, on copies of the policies, while this round is collected.
The policies change only once both are done, so nothing depends on which of the two is quicker.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy

from hrl_rollout.training.clock import Clock
from hrl_rollout.training.sync.in_step import Sync


class Overlap(Sync):
    on_copies = True

    def advance(self, wants_more: Callable[[], bool], on_progress: Callable[[], None]) -> None:
        loop, collected = self.loop, []
        before = [(level, deepcopy(level.get_state())) for level in loop.levels if level.copy]
        try:
            with loop.clock.part("learning"), ExitStack() as holding, ThreadPoolExecutor(1) as thread:
                for copy in filter(None, (level.copy for level in loop.levels)):
                    holding.enter_context(copy.training())
                learning = thread.submit(loop.learn, self.learns, clock=Clock())  # only the wait for it is timed
                collected = self.collect()
        finally:
            if not collected:  # the round will be collected again, and must then find the same weights
                for level, state in before:
                    level.set_state(state)
        reports = learning.result()
        if collected:
            self.share(reports)
            self.take_in(collected)
            loop.count += 1
