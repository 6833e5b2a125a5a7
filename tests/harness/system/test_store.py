import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

from swe_tasks.harness.system.store import Store


def test_both_phases_may_put_the_same_file_at_once(tmp_path, monkeypatch):
    store, both_moved, move = Store(tmp_path / "store"), threading.Barrier(2), shutil.move
    monkeypatch.setattr(shutil, "move", lambda *paths: (move(*paths), both_moved.wait()))

    def put(phase):
        (tmp_path / phase).write_text("same")
        return store.put("a.so", tmp_path / phase).read_text()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(put, ["base", "fixed"])) == ["same", "same"]
