"""A real Dask cluster, with every part on the loopback address."""

import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from volpose_addon.cli import cluster

distributed = pytest.importorskip("distributed")


def job_of(workers):
    """The first worker to start a job, and that job."""
    import psutil

    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for worker in (psutil.Process(nanny.pid) for nanny in workers):
            for job in worker.children():
                if any(word.endswith("start.py") for word in job.cmdline()):
                    return worker, job
        time.sleep(0.02)
    raise TimeoutError


@pytest.mark.parametrize(("retries", "rigged"), [(1, 2), (0, 1)])
def test_a_killed_worker_or_a_bad_take_loses_no_other(rig, dates, write_cloud, tmp_path, monkeypatch, retries, rigged):
    def kill():
        for process in job_of(local.workers.values()):
            process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)

    scans = [write_cloud(tmp_path / name).name for name in ("a.ply", "b.ply")]
    options = {"allowed_failures": retries, "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            host="127.0.0.1", n_workers=2 if retries else 1, threads_per_worker=1, scheduler_kwargs=options
        ) as local,
        ThreadPoolExecutor() as pool,
    ):
        monkeypatch.chdir(tmp_path)
        killing = pool.submit(kill)
        assert rig(*scans, "--scheduler", local.scheduler_address) == 2 - rigged
        killing.result()
        before = dates()
        assert len(before) == rigged
        assert rig(*scans, "absent.ply", "--scheduler", local.scheduler_address) == 1
    assert dates().keys() == {"a.json", "b.json"} and before.items() <= dates().items()


def test_a_scheduler_that_does_not_answer_is_named(rig, monkeypatch, capfd):
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert rig("a.ply", "--scheduler", address) == 2
    assert f"No Dask scheduler answers at {address}" in capfd.readouterr().err


def test_without_dask_the_extra_is_named(rig, monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert rig("a.ply", "--scheduler", "unused") == 2
    assert "[cluster]" in capfd.readouterr().err
