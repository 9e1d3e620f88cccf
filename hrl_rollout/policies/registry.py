"""The short names that a config may use for a policy."""

POLICIES = {
    "actor-critic": "hrl_rollout.policies.actor_critic:ActorCriticPolicy",
    "timed": "hrl_rollout.policies.timed:TimedPolicy",
    "q-network": "hrl_rollout.policies.q_network:QNetworkPolicy",
    "landmarks": "hrl_rollout.policies.landmarks:LandmarkPolicy",
    "value-landmarks": "hrl_rollout.policies.value_landmarks:ValueLandmarkPolicy",
    "position-landmarks": "hrl_rollout.policies.masked_landmarks:PositionLandmarkPolicy",
    "object-landmarks": "hrl_rollout.policies.masked_landmarks:ObjectLandmarkPolicy",
    "parts": "hrl_rollout.policies.parts:PartsPolicy",
    "object-controller": "hrl_rollout.policies.object_controller:ObjectController",
    "skills": "hrl_rollout.policies.skills:SkillsPolicy",
    "pddl": "hrl_rollout.policies.planning.planner:PlannerPolicy",
    "mixed": "hrl_rollout.policies.planning.mixed:MixedPolicy",
    "block-controller": "hrl_rollout.policies.planning.block_controller:BlockController",
    "random": "hrl_rollout.policies.random:RandomPolicy",
}
