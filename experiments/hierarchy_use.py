"""Is a run's hierarchy really used? Scores it as trained, and with each parent's subgoals made random.

python experiments/hierarchy_use.py RUN... [--env-kwargs YAML]
"""

import argparse

from hrl_rollout import RandomPolicy, RolloutWorker, load, load_config
from hrl_rollout.config.yaml_text import parse_yaml
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.envs.pools.pool import EnvPool


def score(run: str, env_kwargs: dict, random_level: int | None = None) -> list[float]:
    """Each level's success rate over 100 episodes without noise, in which every subgoal is a tested one."""
    env, levels = load_config(f"{run}/config.yaml").env, load(run).policy.levels()
    if random_level is not None:
        old = levels[random_level]
        levels[random_level] = RandomPolicy(old.child_policy, horizon=old.horizon, goal_space=old.goal_space)
        levels[random_level].bind(old.task, None)
        if random_level:
            levels[random_level - 1].child_policy = levels[random_level]
    pool = EnvPool([make_env(env.id, env.kwargs | env_kwargs) for _ in range(50)], (levels[0].task, None))
    worker = RolloutWorker(pool, levels[0], exploit=True, history_len=10**6, seed=10_000)
    worker.generate_rollouts(100)
    return [round(sum(level.success_history) / len(level.success_history), 2) for level in worker.levels()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--env-kwargs", default="{}", help="such as '{fixed_goal: true}'")
    arguments = parser.parse_args()
    kwargs = parse_yaml(arguments.env_kwargs, "--env-kwargs")
    for run in arguments.runs:
        trained = score(run, kwargs)
        replaced = [score(run, kwargs, h_level)[0] for h_level in range(len(trained) - 1)]
        print(f"{run}: success per level, top first, {trained}; with each parent random in turn, {replaced}")
