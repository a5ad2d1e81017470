import importlib
import socket
import subprocess
import sys
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pytest
from pydantic import ValidationError

from evensky.errors import InputError
from evensky.survey.campaign import Execution, run_campaign

SERIAL, TWO_CORES = Execution(cluster="serial"), Execution(workers=2)


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("campaign_toy")


def assert_complete(campaign, toy, without=()):
    names = [name for name in toy.NAMES if name not in without]
    assert list(campaign.names) == list(campaign.stack("label")) == names
    np.testing.assert_array_equal(campaign.stack("values"), [toy.values_of(name) for name in names])


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_second_run_does_nothing_and_a_longer_one_only_the_rest(tmp_path, toy):
    task, steps = toy.Toy(tmp_path / "log"), []
    run_campaign(task, toy.NAMES[:8], tmp_path, {}, SERIAL)
    assert run_campaign(task, toy.NAMES[:8], tmp_path, {}, SERIAL).reused == 8
    campaign = run_campaign(task, toy.NAMES, tmp_path, {}, SERIAL, lambda *step: steps.append(step))
    assert_complete(campaign, toy)
    assert [event for event, _ in task.events()] == ["set-up", *toy.NAMES[:8], "set-up", *toy.NAMES[8:]]
    assert steps == [("Mocks", done, 4) for done in range(5)]
    assert campaign.notes == []


def test_changes_are_named_and_earlier_results_survive(tmp_path, toy):
    source = tmp_path / "input.txt"

    def run(text, workers):
        source.write_text(text)
        fingerprint = {"input": source, "settings": Execution(workers=workers)}
        return run_campaign(toy.Toy(tmp_path / "log"), toy.NAMES, tmp_path / "out", fingerprint, SERIAL)

    run("first", 1)
    for text, workers, changed in [("other", 1, "input"), ("other", 2, "settings.workers")]:
        campaign = run(text, workers)
        assert (campaign.reused, campaign.changed) == (0, (changed,))
        assert changed in campaign.notes[0]
    assert run("first", 1).reused == len(toy.NAMES)


def test_a_changed_or_damaged_mock_alone_is_done_again(tmp_path, toy):
    task, stamps = toy.Toy(tmp_path / "log"), dict.fromkeys(toy.NAMES, "old")
    damaged = run_campaign(task, stamps, tmp_path, {}, SERIAL).store.path("mock 5", "old")
    damaged.write_bytes(damaged.read_bytes()[:-40])
    task.log.unlink()
    assert_complete(run_campaign(task, stamps | {"mock 2": "new"}, tmp_path, {}, SERIAL), toy)
    assert [event for event, _ in task.events()] == ["set-up", "mock 2", "mock 5"]


def test_a_failed_mock_is_named_and_tried_again_next_time(tmp_path, toy):
    campaign = run_campaign(toy.Toy(tmp_path / "log", fails="mock 3"), toy.NAMES, tmp_path, {}, SERIAL)
    assert campaign.notes == ["Failed: mock 3. ZeroDivisionError: no objects"]
    assert_complete(campaign, toy, without=["mock 3"])
    assert_complete(run_campaign(toy.Toy(tmp_path / "log"), toy.NAMES, tmp_path, {}, SERIAL), toy)


@pytest.mark.parametrize("execution", [SERIAL, TWO_CORES])
def test_a_failed_set_up_stops_the_campaign(tmp_path, toy, execution):
    with pytest.raises(InputError, match="footprint is missing"):
        run_campaign(toy.Toy(tmp_path / "log", cannot_start=True), toy.NAMES, tmp_path, {}, execution)


def test_local_workers_set_up_once_and_survive_crashes(tmp_path, toy):
    task = toy.Toy(tmp_path / "log", crashes_once="mock 2", always_crashes="mock 9")
    campaign = run_campaign(task, toy.NAMES, tmp_path, {}, TWO_CORES)
    assert_complete(campaign, toy, without=["mock 9"])
    assert "died" in campaign.failed["mock 9"]
    set_ups = Counter(process for event, process in task.events() if event == "set-up")
    assert set_ups == dict.fromkeys((process for _, process in task.events()), 1)


def test_a_killed_campaign_leaves_no_workers_and_resumes(tmp_path, toy):
    task = toy.Toy(tmp_path / "log")
    with subprocess.Popen([sys.executable, toy.__file__, tmp_path], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: len(list(tmp_path.glob("[!.]*/*.npz"))) >= 7)
            workers = [psutil.Process(int(number)) for event, number in task.events() if event == "set-up"]
        finally:
            process.kill()

    def alive(worker):
        try:
            return worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(alive, workers)))
    campaign = run_campaign(task, toy.NAMES, tmp_path, {}, SERIAL)
    assert 7 <= campaign.reused < len(toy.NAMES)
    assert_complete(campaign, toy)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(tmp_path, toy):
    from distributed import LocalCluster

    task = toy.Toy(tmp_path / "log", crashes_once="mock 4", fails="mock 6")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, silence_logs=50, **loopback
    ) as cluster:
        campaign = run_campaign(task, toy.NAMES, tmp_path, {}, Execution(cluster=cluster.scheduler_address))
        wait_until(lambda: not cluster.scheduler.tasks)
    assert_complete(campaign, toy, without=["mock 6"])
    assert list(campaign.failed) == ["mock 6"]
    assert len({process for event, process in task.events() if event == "mock 4"}) == 2
    assert set(Counter(process for event, process in task.events() if event == "set-up").values()) == {1}


def test_an_absent_cluster_is_explained(tmp_path, toy, monkeypatch):
    monkeypatch.setattr("evensky.survey.campaign_dask._CONNECTION_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for cluster in (f"tcp://127.0.0.1:{unused.getsockname()[1]}", str(tmp_path / "scheduler.json")):
            with pytest.raises(InputError, match="Dask scheduler"):
                run_campaign(toy.Toy(tmp_path / "log"), toy.NAMES, tmp_path, {}, Execution(cluster=cluster))
    with pytest.raises(ValidationError, match="scheduler file"):
        Execution(cluster="slurm")


def test_memory_does_not_grow_with_the_number_of_mocks(tmp_path, toy):
    task, peaks = toy.Toy(tmp_path / "log", size=100_000), []
    for count in (4, 40):
        tracemalloc.start()
        run_campaign(task, map(str, range(count)), tmp_path / str(count), {}, SERIAL)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 8 * task.size
