import pytest
from hypothesis import given
from hypothesis import strategies as st

from hrl_rollout import load_config
from hrl_rollout.config.reading import presets
from hrl_rollout.config.yaml_text import dump_yaml
from hrl_rollout.core.errors import UserError

TWO_LEVELS = {"env": {"id": "X"}, "levels": [{}, {}]}


@pytest.mark.parametrize("text", ["1e6", "1_000_000", "1.0E+6", "1000000"])
def test_a_million_in_any_spelling(text):
    assert load_config("her", [f"total_steps={text}"]).total_steps == 1_000_000


def test_overrides_reach_into_lists_and_their_values_are_yaml():
    config = load_config("point-maze-large", ["levels.1.horizon=30", "env.kwargs.maze_map=[[1, 1], [r, 0]]"])
    assert config.levels[1].horizon == 30
    assert config.env.kwargs == {"maze_map": [[1, 1], ["r", 0]]}


def test_an_override_changes_one_use_of_an_alias(tmp_path):
    (tmp_path / "a.yaml").write_text("{env: {id: X}, levels: [{options: &o {hidden: [8]}}, {horizon: 2, options: *o}]}")
    top, bottom = load_config(tmp_path / "a.yaml", ["levels.0.options.hidden=[7]"]).levels
    assert top.options["hidden"] == [7] != bottom.options["hidden"]


@pytest.mark.parametrize("name", presets())
def test_a_resolved_config_reads_back_the_same(name, tmp_path):
    config = load_config(name)
    (tmp_path / "config.yaml").write_text(dump_yaml(config.model_dump(mode="json")))
    assert load_config(tmp_path / "config.yaml") == config


def test_time_scales_run_from_the_bottom_up():
    def horizons(config):
        return [level.horizon for level in config.levels]

    assert horizons(load_config(TWO_LEVELS | {"time_scales": "25,10"})) == [10, 25]
    assert horizons(load_config(TWO_LEVELS, ["time_scales=25"])) == [None, 25]
    assert horizons(load_config("pendulum-hac2", ["time_scales=[25, 10]"])) == [10, 25]
    with pytest.raises(UserError, match=r"levels\.1 a horizon of 25, but it has 30"):
        load_config(TWO_LEVELS, ["time_scales=25,10", "levels.1.horizon=30"])


@pytest.mark.parametrize(
    ("override", "message"),
    [("time_scales=5", "for a hierarchy"), ("multiagent.policies.a.goal.tolerance=1", "for a single agent")],
)
def test_many_agents_refuse_what_only_levels_use(override, message):
    team = {"env": {"id": "X"}, "multiagent": {"policies": {"a": {}}, "policy_mapping_fn": {}}}
    load_config(team)
    with pytest.raises(UserError, match=message):
        load_config(team, [override])


def test_a_network_policy_named_by_its_class_still_learns():
    assert (
        load_config(TWO_LEVELS | {"levels": [{"policy": "hrl_rollout:QNetworkPolicy"}]}).levels[0].learner.name == "dqn"
    )


def test_sac_gets_the_actor_that_it_needs():
    assert load_config("her", ["levels.0.learner.name=sac"]).levels[0].options["stochastic"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("total_step=5", "unknown key 'total_step'. Did you mean 'total_steps'"),
        ("levels.1.options.hiden=[8]", "Did you mean 'hidden'"),
        ("levels.1.horizon=0", r"levels\.1\.horizon: .* greater than or equal to 1"),
        ("levels.1.replay.partial_credit=0.5", "needs moved_dims"),
        ("levels.1.horizon=null", "a lower level needs one"),
        ("levels.2.horizon=5", "a list of 2"),
        ("levels.0.policy=landmark", "Did you mean 'landmarks'"),
        ("levels.0.policy=toys:Plane", "subclass of hrl_rollout.Policy"),
        ("levels.0.policy=nowhere:Mine", "Cannot import 'nowhere'"),
        ("levels.1.learner.name=ppo", "Unknown learner 'ppo'"),
        ("curriculum_sampling=stochastic3_40_10", "stochastic3_a_b_c_d"),
        ("curriculum_sampling=stochastic3_400_10_4_20", "target_percent"),
        ("total_steps=true", "not true or false"),
        ("total_steps=2.5", "total_steps"),
        ("stop_at_success=95", "less than or equal to 1"),
        ("total_steps", "KEY=VALUE"),
        ("levels=[" + "{horizon: 1}, " * 17 + "]", "at most 16 levels"),
    ],
)
def test_a_mistake_names_its_cause(override, message):
    with pytest.raises(UserError, match=message):
        load_config("point-maze-large", [override])


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 1_000_001, "over 1 MB"),
        (BOMB, "too large"),
        ("a: &a [*a]", "too large"),
        ("a: " + "[" * 5000, "too large"),
        ("seed: 1\nseed: 2", "duplicate key"),
        ("env: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "key: value"),
    ],
    ids=range(7),
)
def test_a_hostile_or_ambiguous_file_is_refused(text, message, tmp_path):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding, tmp_path):
    (tmp_path / "config.yaml").write_text(presets()["her"].read_text(), encoding=encoding, newline="\r\n")
    assert load_config(tmp_path / "config.yaml") == load_config("her")


values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text("ab:,.", max_size=4),
    lambda below: st.lists(below, max_size=2) | st.dictionaries(st.sampled_from(["name", "options", 1]), below),
)


@given(st.sampled_from("env levels levels.0 levels.0.learner levels.0.options curriculum time_scales".split()), values)
def test_no_value_anywhere_crashes(key, value):
    try:
        config = load_config("her", {key: value})
    except UserError as error:
        assert key.split(".")[0] in str(error)
    else:
        assert config.levels


FLAT, NESTED = "levels.0.learner.action_l2", "levels.0.learner.options.action_l2"


@pytest.mark.parametrize("learner", [{"action_l2": 0.5}, {"options": {"action_l2": 0.5}}])
@pytest.mark.parametrize(
    "overrides",
    [
        [f"{FLAT}=0"],
        [f"{NESTED}=0"],
        ["levels.0.learner.options={action_l2: 0}"],
        [f"{NESTED}=2", f"{FLAT}=0"],
        [f"{FLAT}=2", f"{NESTED}=0"],
        [f"{FLAT}=2", f"{NESTED}=3", f"{FLAT}=0"],
    ],
)
def test_the_last_override_of_a_learners_option_wins_in_either_spelling(learner, overrides):
    written = {"env": {"id": "FetchReach-v4"}, "levels": [{"learner": learner}]}
    for source in (written, load_config(written).model_dump(mode="json")):
        assert load_config(source, overrides).levels[0].learner.action_l2 == 0


def test_two_values_for_one_option_of_a_learner_are_refused():
    def config(nested):
        learner = {"action_l2": 1, "options": {"action_l2": nested}}
        return load_config({"env": {"id": "FetchReach-v4"}, "levels": [{"learner": learner}]})

    assert config(1.0).levels[0].learner.action_l2 == 1
    with pytest.raises(UserError, match=r"levels\.0\.learner: action_l2 is 1\.0 and options\.action_l2 is 0\.5"):
        config(0.5)
