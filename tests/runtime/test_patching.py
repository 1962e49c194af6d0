import sys
import threading
from types import SimpleNamespace

from crashlab.runtime.patching import when_imported


def test_a_module_that_another_thread_is_importing_is_hooked_once_it_is_whole(tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text(
        "import gate, time\ngate.begun.set()\ntime.sleep(0.2)\nLAST = 1"
    )
    gate = SimpleNamespace(begun=threading.Event())
    monkeypatch.setitem(sys.modules, "gate", gate)
    monkeypatch.syspath_prepend(tmp_path)
    threading.Thread(target=__import__, args=["slow_to_load"]).start()
    assert gate.begun.wait(30)
    seen = []
    when_imported("slow_to_load", lambda module: seen.append(hasattr(module, "LAST")))
    assert seen == [True]
