from critlab.importers.following import LogFollower
from tests.importers.helpers import EVAL, EVENTS, LATER_EVENTS, TRAIN, events, monitor, pairs


def poll(follower):
    return pairs(follower.poll(final=True))


def test_only_whole_new_records_are_given(tmp_path):
    (tmp_path / LATER_EVENTS).write_bytes(events(("score", 1, -1)))
    follower = LogFollower(tmp_path, "score")
    data = events(("score", 1, 5), ("loss", 1, 7), ("score", 2, 6))
    (tmp_path / EVENTS).write_bytes(data[:-3])
    (tmp_path / "monitor.csv").write_text(monitor([(10, 1), (30, 25)])[:-8])
    assert poll(follower) == {EVAL: [(1, 5)], "loss": [(1, 7)], TRAIN: [(10, 1)]}
    assert poll(follower) == {}
    (tmp_path / EVENTS).write_bytes(data)
    (tmp_path / "monitor.csv").write_text(monitor([(10, 1), (30, 25)]))
    assert poll(follower) == {EVAL: [(2, 6)], TRAIN: [(30, 25)]}
    assert follower.notices == []


def test_a_better_source_replaces_what_was_given(tmp_path):
    follower = LogFollower(tmp_path, None, first_step=100)
    (tmp_path / EVENTS).write_bytes(events(("rollout/ep_rew_mean", 120, 5)))
    assert poll(follower) == {TRAIN: [(120, 5)]}
    (tmp_path / "monitor.csv").write_text(monitor([(10, 1)]))
    assert (poll(follower)[TRAIN], follower.replaced) == ([(110, 1)], {TRAIN})


def test_what_an_import_would_refuse_is_a_notice(tmp_path):
    follower = LogFollower(tmp_path, None)
    (tmp_path / EVENTS).write_bytes(events(("eval/reward", 1, 5), ("test/return", 1, 6)))
    assert poll(follower) == {"eval/reward": [(1, 5)], "test/return": [(1, 6)]}
    assert "Name one with `score`" in follower.notices[0]
