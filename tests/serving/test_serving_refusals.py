"""Bad requests get a 4xx that names the cause, and the server carries on."""

import json
import socket

import gymnasium
import httpx
import pytest
from served import OBSERVATION, config, play, replay, training_server

from hrl_rollout import PolicyClient
from hrl_rollout.core.errors import UserError
from hrl_rollout.serving.episodes import Episodes
from hrl_rollout.serving.protocol import Limits, Refusal, encode
from hrl_rollout.serving.samples import write_samples
from hrl_rollout.serving.server import listen
from hrl_rollout.serving.trainer import ServedTrainer

JSON = {"Content-Type": "application/json"}
TWO_LEVELS = {"policy": "landmarks"}, {"policy": "toys:Straight", "horizon": 2}


def http(server):
    return httpx.Client(base_url=server.url, headers=JSON, trust_env=False, timeout=60)


def assert_refused(response, status, cause):
    assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text


def acting(**changes):
    return encode({"episode_id": "e", "observation": OBSERVATION | changes})


BAD_REQUESTS = [
    ("get_action", b"{", 400, "not JSON"),
    ("get_action", b"\xff\xfe", 400, "not JSON"),
    ("get_action", b"[]", 400, "JSON object"),
    ("get_action", b'{"a":' + b"[" * 20 + b"]" * 20 + b"}", 400, "nested"),
    ("get_action", b"[" * 5000, 400, "nested"),
    ("get_action", b" " * 10_001, 413, "body_bytes"),
    ("get_action", b'{"episode_id": "e"}', 422, "observation"),
    ("get_action", b'{"episode_id": "e", "observaton": 1}', 422, "Did you mean 'observation'"),
    ("get_action", b'{"episode_id": "e", "observation": [1, 2]}', 422, "desired_goal"),
    ("get_action", acting(observation=[1, 2, 3]), 422, "2 numbers, not 3"),
    ("get_action", acting(observation={}), 422, "empty object"),
    ("get_action", acting(observation=[[], [[]]]), 422, "2 numbers, not 0"),
    ("get_action", acting(observation=[1, [2]]), 422, "ragged"),
    ("get_action", acting(observation=[[1, 2], []]), 422, "ragged"),
    ("get_action", acting(observation={"a": [[1], [[2]]]}), 422, "ragged"),
    ("get_action", acting(observation=["1", None]), 422, "only numbers"),
    ("get_action", acting(desired_goal=[[1], [2, 3]]), 422, "equal length"),
    ("get_action", acting(desired_goal=[float("nan"), 0]), 422, "desired_goal holds NaN"),
    ("get_action", acting(achieved_goal=[1e30, 0]), 422, "beyond"),
    ("get_action", acting(achieved_goal=[10**400, 0]), 422, "beyond"),
    ("get_action", encode({"episode_id": "other", "observation": OBSERVATION}), 404, "no open episode 'other'"),
    ("log_action", encode({"episode_id": "e", "observation": OBSERVATION, "action": [2, 0]}), 422, "between"),
    ("log_returns", b'{"episode_id": "e", "reward": 1e999}', 422, "reward holds NaN or infinity"),
    ("log_returns", b'{"episode_id": "e", "reward": 1, "info": {"is_success": "no"}}', 422, "info.is_success"),
    ("log_returns", b'{"episode_id": "e", "reward": 1}', 409, "before the episode's first action"),
    ("end_episode", acting(), 409, "before the episode's first action"),
    ("start_episode", b'{"episode_id": "e"}', 409, "already open"),
    ("start_episode", b'{"episode_id": ""}', 422, "episode_id"),
    ("getaction", b"{}", 404, "Did you mean 'get_action'"),
    ("status", b"{}", 405, "does not take POST"),
]


def test_bad_requests_are_refused_and_change_nothing():
    with training_server(config(), body_bytes=10_000) as server, http(server) as client:
        client.post("/start_episode", json={"episode_id": "e"})
        for route, body, status, cause in BAD_REQUESTS:
            assert_refused(client.post(f"/{route}", content=body), status, cause)
        assert_refused(client.post("/get_action", content=iter([b" " * 6000] * 2)), 413, "body_bytes")  # chunked
        assert client.post("/get_action", content=acting()).json() == {"action": [0, 0]}
        assert client.post("/end_episode", content=acting()).json() == {"kept": True}
        assert_refused(client.post("/end_episode", content=acting()), 404, "has ended")
    assert len(replay(server.loop)["t"]) == 1


@pytest.mark.parametrize("mode", ["remote", "local"])
def test_limits_on_open_episodes_and_their_length(mode):
    with (
        training_server(config(), open_episodes=1, episode_steps=2) as server,
        PolicyClient(server.url, mode) as client,
    ):
        episode = client.start_episode()
        with pytest.raises(ValueError, match="open_episodes") as refusal:
            client.start_episode()
        assert refusal.value.status == 429
        client.get_action(episode, OBSERVATION), client.get_action(episode, OBSERVATION)
        with pytest.raises(ValueError, match="episode_steps"):
            client.get_action(episode, OBSERVATION)
        client.end_episode(episode, OBSERVATION)
    assert server.loop.env_steps == 2


def in_parts():
    env = gymnasium.make("CartPole-v1")
    space = gymnasium.spaces.Tuple([gymnasium.spaces.Box(-9, 9, (size,)) for size in (1, 3)])
    return gymnasium.wrappers.TransformObservation(env, lambda row: (row[:1], row[1:]), space)


@pytest.mark.parametrize("mode", ["remote", "local"])
def test_unlike_parts_are_taken_only_where_the_environment_has_them(mode):
    settings = config({"policy": "random"}, env={"factory": f"{__name__}:in_parts"}, evaluation={"episodes": 0})
    with training_server(settings) as server, PolicyClient(server.url, mode) as client:
        episode = client.start_episode()
        with pytest.raises(ValueError, match="ragged"):
            client.get_action(episode, ([0, 0, 0], [0]))
        assert client.get_action(episode, ([0], [0, 0, 0])) in (0, 1)
        client.end_episode(episode, [[0], [0, 0, 0]])
    assert server.loop.env_steps == 1


def test_an_abandoned_episode_gives_up_its_place():
    clients, now = ServedTrainer(config()).clients, [0]
    episodes = Episodes(clients.actor, clients.inbox, Limits(open_episodes=1, idle_seconds=10), lambda: now[0])
    episodes.call("start_episode", b'{"episode_id": "e"}')
    for now[0] in (9, 18):  # each request renews it
        episodes.call("get_action", acting())
    now[0] = 29
    episodes.call("start_episode", b"{}")
    with pytest.raises(Refusal, match="dropped after 10 s"):
        episodes.call("get_action", acting())
    assert episodes.counts() == {"episodes_open": 1, "episodes_ended": 0, "episodes_dropped": 1}
    assert not clients.inbox.accepted


def test_no_training_episode_starts_while_a_round_waits():
    with training_server(config(), learning=False) as server, PolicyClient(server.url) as client, http(server) as raw:
        started = client.start_episode()
        play(client), play(client)
        assert_refused(raw.post("/start_episode"), 503, "learner is still busy")
        assert_refused(raw.post("/samples"), 503, "learner is still busy")
        play(client, training=False)
        client.get_action(started, OBSERVATION)
        client.end_episode(started, OBSERVATION)
        server.loop.advance(bool, bool)
        assert raw.post("/start_episode").is_success
        assert client.status().items() >= {"episodes_kept": 3, "episodes_waiting": 1}.items()


def test_shipped_samples_are_checked_before_they_reach_replay():
    def changed(h_level, name, change):
        shipment = json.loads(good)
        columns = shipment["levels"][h_level]["columns"]
        columns[name] = change(columns[name])
        return encode(shipment)

    with training_server(config(*TWO_LEVELS), learning=False) as server, http(server) as raw:
        with PolicyClient(server.url) as client:
            play(client), play(client)
        good = write_samples(server.loop.source.inbox.take()[0])
        for body, cause in [
            (b'{"levels": []}', "2 entries"),
            (changed(0, "obs", lambda rows: [row[1:] for row in rows]), "obs must have rows of 4"),
            (good.replace(b'"edge"', b'"other"'), "lacks the column edge"),
            (changed(0, "edge", lambda rows: [[0] for _ in rows]), "edge must have shape"),
            (changed(1, "rewards", lambda rows: rows[1:]), "rewards must have shape"),
            (changed(1, "rewards", lambda rows: [float("inf")] * len(rows)), "infinity"),
            (changed(1, "t", lambda rows: [t + 1 for t in rows]), "t does not agree"),
            (changed(1, "t", lambda rows: [t + 0.5 for t in rows]), "t must be of type"),
            (changed(0, "ending", lambda rows: [0] * len(rows)), "whole attempts"),
            (changed(0, "ending", lambda rows: [9] * len(rows)), "unknown ending"),
            (changed(1, "obs", lambda rows: rows[::-1]), "follow on"),
            (changed(0, "steps", lambda rows: [10**6] * len(rows)), "add up"),
            (changed(1, "actions", lambda rows: [[5, 0]] * len(rows)), "action space"),
            (good.replace(b'"custom_metrics":[{}', b'"custom_metrics":[{"a":NaN}'), "finite"),
        ]:
            assert_refused(raw.post("/samples", content=body), 422, cause)
        assert not len(server.loop.source.inbox)
        assert raw.post("/samples", content=good).json() == {"kept": True}


def test_what_a_web_page_could_send_is_refused():
    with training_server(config(), learning=False) as server, http(server) as client:
        assert_refused(client.post("/start_episode", headers={"Origin": "null"}), 403, "web pages")
        assert_refused(client.post("/start_episode", headers={"Content-Type": "text/plain"}), 415, "Content-Type")
        assert_refused(client.get("/weights", headers={"Host": "localhost.example:80"}), 403, "Host")
        for host in ("localhost:1", "[::1]:1"):
            assert client.get("/status", headers={"Host": host}).json()["episodes_open"] == 0


def test_a_token_guards_every_route():
    with training_server(config(), token="secret") as server, http(server) as raw:
        for route in ("status", "spaces", "weights"):
            assert_refused(raw.get(f"/{route}"), 401, "token")
        for route in ("start_episode", "samples", "connect"):
            assert_refused(raw.post(f"/{route}", headers={"Authorization": "Bearer secrét".encode()}), 401, "token")
        with PolicyClient(server.url, "local", token="secret") as client:
            assert len(play(client)) == 5


def test_only_loopback_goes_without_a_token(monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *args, **kwargs: pytest.fail("It would have listened."))
    for host in ("0.0.0.0", "::", "", "robot"):
        with pytest.raises(UserError, match="needs a token"):
            listen(host, 0, None)


def test_a_taken_port_is_the_users_mistake():
    with listen("127.0.0.1", 0, None) as taken, pytest.raises(UserError, match="Choose another"):
        listen("127.0.0.1", taken.getsockname()[1], None)


@pytest.mark.parametrize("mode", ["remote", "local"])
def test_a_client_whose_server_has_gone_raises(mode):
    with training_server(config()) as server:
        client = PolicyClient(server.url, mode, update_interval=0.01)
        episode = client.start_episode()
    with client, pytest.raises(ConnectionError, match="does not answer"):
        while True:  # local inference hears of it from its thread
            client.get_action(episode, OBSERVATION)


def test_a_silent_server_times_out():
    with listen("127.0.0.1", 0, None) as silent:
        client = PolicyClient(f"127.0.0.1:{silent.getsockname()[1]}", timeout=0.1)
        with client, pytest.raises(ConnectionError, match="Timeout"):
            client.start_episode()
