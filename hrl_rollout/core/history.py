"""One level's recent past, from which its logs are made."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import fmean

from hrl_rollout.core.batch import Summary
from hrl_rollout.core.types import State


class History:
    """The last `length` values of each series, and running totals."""

    def __init__(self, length: int) -> None:
        self.series: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=length))
        self._length = length
        self.paused = False
        self.rollouts = 0
        self.steps = 0
        self.seconds_acting = 0.0
        self.seconds_stepping = 0.0

    def record(self, summary: Summary) -> None:
        if self.paused:
            return
        self.rollouts += 1
        self.steps += summary.length
        series = self.series
        series["success_rate"].append(float(summary.success))
        series["masked_success_rate"].append(float(summary.masked_success))
        series["length"].append(summary.length)
        series["return"].append(summary.reward)
        series["subgoals_achieved"].append(summary.subgoals_achieved)
        if summary.mean_q is not None:
            series["mean_Q"].append(summary.mean_q)
        for policy_id, reward in summary.agent_rewards:
            series[f"return/{policy_id}"].append(reward)
        self.add(summary.costs)
        if summary.custom_metrics:
            self.add({f"custom/{name}": value for name, value in summary.custom_metrics.items()})

    def record_round(self, summaries: Sequence[Summary]) -> None:
        """Of more than are kept, an even sample stays. The last attempts would all be of the slowest episode."""
        stride = max(len(summaries) // self._length, 1)
        for first in range(stride):
            for summary in summaries[first::stride]:
                self.record(summary)

    def add(self, values: Mapping[str, float]) -> None:
        """Append to series by name, as the trainer does with losses."""
        for name, value in values.items():
            self.series[name].append(value)

    def under(self, prefix: str) -> dict[str, list[float]]:
        return {n.removeprefix(prefix): list(s) for n, s in sorted(self.series.items()) if n.startswith(prefix) and s}

    def means(self, is_parent: bool, is_masked: bool) -> dict[str, float]:
        means = {name: fmean(values) for name, values in self.under("").items()}
        if not is_parent:
            means.pop("subgoals_achieved", None)
        elif "length" in means:
            means["subgoals_given"] = means["length"]
        if not is_masked:
            means.pop("masked_success_rate", None)
        if len(returns := self.under("return/")) == 1:  # a lone policy's return is already there
            del means[f"return/{next(iter(returns))}"]
        return {"rollouts": self.rollouts, "steps": self.steps} | means

    def clear(self) -> None:
        self.set_state({"series": {}, "rollouts": 0, "steps": 0})

    def get_state(self) -> State:
        return {"series": self.under(""), "rollouts": self.rollouts, "steps": self.steps}

    def set_state(self, state: State) -> None:
        for values in self.series.values():
            values.clear()
        for name, values in state["series"].items():
            self.series[name].extend(values)
        self.rollouts, self.steps = state["rollouts"], state["steps"]


@contextmanager
def paused(histories: Sequence[History]) -> Iterator[None]:
    """Leave it to the caller to record episodes, as a trainer does for those of all ranks alike."""
    for history in histories:
        history.paused = True
    try:
        yield
    finally:
        for history in histories:
            history.paused = False


def _series(name: str) -> property:
    return property(lambda worker: worker.history.series[name])


class HasHistory:
    """A worker's history deques, under the names that this field uses. One entry per episode or learner call."""

    history: History

    success_history = _series("success_rate")
    subgoals_given_history = _series("length")  # a parent gives one subgoal per step
    subgoals_achieved_history = _series("subgoals_achieved")
    q_history = _series("mean_Q")
    q_loss_history = _series("q_loss")
    pi_loss_history = _series("pi_loss")
