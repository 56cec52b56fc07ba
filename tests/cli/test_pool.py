from contextlib import contextmanager

from volpose_addon.cli import main, pool


def test_a_killed_job_loses_only_its_own_take(write_cloud, tmp_path, monkeypatch, capfd):
    scans, started = [str(write_cloud(tmp_path / f"{name}.ply")) for name in "abc"], []

    class Watched(pool.Worker):
        def request(self, request):
            super().request(request)
            started.append(self.process)

    @contextmanager
    def bar(_label):
        yield lambda _share, text: text.startswith("a:") and text != "a: Starting" and started[0].kill()

    monkeypatch.setattr(pool, "Worker", Watched)
    monkeypatch.setattr(pool, "progress_bar", bar)
    assert main(["rig", *scans, "--out", str(tmp_path / "out"), "--format", "json", "--jobs", "2"]) == 1
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".volpose", "b.json", "c.json"]
    out, err = capfd.readouterr()
    assert "a.ply: Its process stopped" in err and "2 of 3 takes" in out
    assert all(process.poll() is not None for process in started)
