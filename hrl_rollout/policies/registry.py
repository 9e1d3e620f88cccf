"""The short names that a config may use for a policy."""

POLICIES = {
    "actor-critic": "hrl_rollout.policies.actor_critic:ActorCriticPolicy",
    "q-network": "hrl_rollout.policies.q_network:QNetworkPolicy",
    "landmarks": "hrl_rollout.policies.landmarks:LandmarkPolicy",
    "pddl": "hrl_rollout.policies.planning.planner:PlannerPolicy",
    "mixed": "hrl_rollout.policies.planning.mixed:MixedPolicy",
    "random": "hrl_rollout.policies.random:RandomPolicy",
}
