"""Everything that is checked on healthy ranks, in one launch: `mpiexec -n 4 python on_four_ranks.py`.

Each rank writes what it saw to `rank-N.npz`, for `test_ranks.py` to judge.
"""

import time
from pathlib import Path

import numpy as np
from mpi4py import MPI
from threadpoolctl import threadpool_info
from tiny_runs import finish, tiny

from hrl_rollout import Trainer, Transitions, check_train_results
from hrl_rollout.core.communicator import Alone
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.packing import pack, unpack
from hrl_rollout.parallel.mpi import MpiCommunicator
from hrl_rollout.parallel.world import world
from hrl_rollout.training.trainer import Stopped

everyone = world()
rank = everyone.rank
pair = MpiCommunicator(MPI.COMM_WORLD.Split(rank // 2))
in_first_pair = rank < 2
seen = {}


def describe(trainer):
    """Train to the end, and note what this rank holds."""
    own_steps, collect = [], trainer.loop.collect

    def counted():
        (experience,) = collect()
        own_steps.append(int(experience.levels[0]["steps"].sum()))
        return [experience]

    trainer.loop.collect = counted
    initial = pack(trainer.worker.get_weights())
    with trainer:
        while not trainer.done:
            result = check_train_results(trainer.train())
    state = trainer.loop.get_state()
    return {
        "own_steps": own_steps,
        "env_steps": trainer.loop.env_steps,
        "agent_steps": trainer.loop.agent_steps,
        "changed": pack(trainer.worker.get_weights()) != initial,
        "policies": trainer.worker.get_weights(),
        "pooled": [state["curriculum"], state["noise"], state["histories"]],
        "metrics": {n: v for n, v in result["metrics"].items() if n != "wall_s" and not n.startswith("time/")},
        "rows_trained": [student.rows_trained for student in trainer.loop.levels],
        "has_learner": any(student.learner for student in trainer.loop.levels),
    }


def averaged_gradients(trainer, communicator):
    """Adam's running mean of the gradients after two updates: on shares of a batch, and on all of it."""
    student, rng = trainer.loop.levels[0], np.random.default_rng(0)
    start = pack(student.get_state())
    whole = student.replay.sample(2, 4 * communicator.size, rng)
    share = Transitions(*(column[:, 4 * communicator.rank :][:, :4] for column in whole))
    learner, results = student.learner, []
    for group, rows in [(communicator, share), (Alone(), whole)][: 1 if rank else 2]:
        student.set_state(unpack(start))
        # Another learner would compile everything again.
        learner.context = learner.optimizer._context = learner.context._replace(communicator=group)
        learner.update(rows, rng)
        results.append(
            {"mean": learner.optimizer.get_state()["mean"], "policy": unpack(pack(student.policy.get_state()))}
        )
    return results


def roles(agent, replay_ranks):
    overrides = {"distributed": {"mode": "roles", "replay_ranks": replay_ranks}, "total_steps": 400}
    level = len(tiny(agent).levels) - 1
    trainer = Trainer(tiny(agent, overrides | {f"levels.{level}.replay.capacity": 10_000}), f"roles-{agent}")
    sent, send, student = [], everyone.mailbox.send, trainer.loop.levels[level]
    debts = []

    def spy(ranks, kind, body=None):
        ranks = list(ranks)
        rows = kind == "stored" and any(level["batches"] for level in body["experience"][0][0]["levels"])
        sent.extend([to, kind, sorted(body) if kind == "steps" else rows] for to in ranks)
        send(ranks, kind, body)

    everyone.mailbox.send = spy
    trainer.on_round = lambda: debts.append(student.owed)
    report = describe(trainer) | {"sent": sent, "debts": debts, "stored": stored(trainer)}
    del everyone.mailbox.send

    trainer = Trainer.resume(f"roles-{agent}", {"distributed.replay_ranks": 3 - replay_ranks, "total_steps": 560})
    report["dealt"] = stored(trainer)
    trainer.on_round = lambda: rank == 3 and trainer.request_stop()
    trainer.train()
    try:
        trainer.train()
    except Stopped:
        report["stopped_at"] = trainer.loop.env_steps
    trainer.close()
    report["saved"], trainer = stored(trainer), Trainer.resume(f"roles-{agent}")
    report["restored"] = stored(trainer)
    report["ended_at"] = finish(trainer).loop.env_steps
    return report


def stored(trainer):
    """A fingerprint of each row in this rank's part of the lowest level's replay."""
    buffer = getattr(trainer.loop.levels[-1].replay, "buffer", None)
    return buffer.since(0)["new_obs"][:, 0].tolist() if buffer else []


seen["gather"] = everyone.gather({"rank": rank, "rows": np.arange(100_000 * rank)} if rank else None)[:2]
seen["mean"] = everyone.mean(np.float32([rank, 1]))
began = time.process_time()
time.sleep(1.0 if rank == 0 else 0)
everyone.gather(None)
seen["cpu_s_waiting"] = time.process_time() - began

for number, mode in enumerate(["weights", "overlap", "levels", "pipeline"]):
    setting = "overlap=true" if mode == "overlap" else f"distributed.mode={mode}"
    config = tiny("hierarchy", [setting, "total_steps=160", "threads=64"])
    seen[f"{mode}/4"] = describe(Trainer(config, "levels-4" if mode == "levels" else None))
    if in_first_pair == (number < 2):
        seen[f"{mode}/2"] = describe(Trainer(config, f"{mode}-2", communicator=pair))
        short = config.model_copy(update={"total_steps": 80})
        finish(Trainer(short, f"{mode}-resumed", communicator=pair))
        finish(Trainer.resume(f"{mode}-resumed", ["total_steps=160"], communicator=pair))
seen["threads"] = max(pool["num_threads"] for pool in threadpool_info())

everyone.gather(None)
seen["more_ranks"] = describe(Trainer.resume("weights-resumed", ["total_steps=240"]))
try:
    Trainer(tiny(), "weights-resumed")
except UserError as error:
    seen["refusal"] = str(error)
seen["roles/flat"], seen["roles/hierarchy"] = roles("flat", 2), roles("hierarchy", 1)
try:
    Trainer(tiny("flat", ["distributed.mode=roles"]), communicator=pair)
except UserError as error:
    seen["roles/2"] = str(error)

ddpg = ["levels.0.learner.name=ddpg", "total_steps=160", "evaluation.episodes=0"]
if in_first_pair:  # so that only two load TensorFlow
    trainer = Trainer(tiny("flat", [*ddpg, "distributed.mode=gradients"]), communicator=pair)
    seen["ddpg/gradients/2"] = describe(trainer)
    seen["averaged"] = averaged_gradients(trainer, pair)
    seen["ddpg/weights/2"] = describe(Trainer(tiny("flat", ddpg), communicator=pair))

Path(f"rank-{rank}.npz").write_bytes(pack(seen))
