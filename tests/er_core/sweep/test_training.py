"""Resuming, and the seconds of a stage. The clocks are fake, so nothing here depends on real time."""

import logging
import os
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest

from er_core.method import TRAINING_LOG
from er_core.stages import timing
from er_core.stages.store import StageStore
from er_core.sweep import training


@pytest.fixture
def clock(monkeypatch, tmp_path):
    """Importing `slow_NAME` takes 100 of its seconds, through another import."""
    clock = SimpleNamespace(now=1e9)
    monkeypatch.setattr(timing, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(training, "time", SimpleNamespace(time=lambda: clock.now))
    monkeypatch.setitem(sys.modules, "fake_clock", clock)
    for name in "abc":
        (tmp_path / f"slow_{name}.py").write_text(f"import slow_{name}_part")
        (tmp_path / f"slow_{name}_part.py").write_text("import fake_clock; fake_clock.now += 100")
    monkeypatch.syspath_prepend(tmp_path)
    yield clock
    for name in [name for name in sys.modules if name.startswith("slow_")]:
        del sys.modules[name]


def test_imports_are_off_the_clock(clock):
    def work():
        clock.now += 2
        import slow_a  # noqa: F401

        import_module("slow_b")
        with pytest.raises(ModuleNotFoundError):
            import_module("slow_absent")
        clock.now += 3
        return "done"

    assert timing.timed(work) == ("done", 5)
    assert clock.now == 1e9 + 205


class TenSteps:
    """A step takes one second, and every third one is saved."""

    def __init__(self, clock, library, crash_after):
        self.clock, self.library, self.crash_after = clock, library, crash_after

    def resume_from(self, folder):
        self.saved = folder / "step"

    def fit(self):
        import_module(self.library)
        for step in range(int(self.saved.read_text()) + 1 if self.saved.exists() else 1, 11):
            self.clock.now += 1
            logging.getLogger(TRAINING_LOG).info("step %d", step)
            if step % 3 == 0:
                self.saved.write_text(str(step))
                os.utime(self.saved, (self.clock.now,) * 2)
            if step == self.crash_after:
                raise KeyboardInterrupt

    def save(self, folder):
        self.clock.now += 50


@pytest.mark.parametrize("crashes", [[], [2], [5], [5, 4], [4, 8]])
def test_seconds_after_a_resume_are_those_of_an_unbroken_run(clock, tmp_path, crashes):
    def attempt(library, crash_after=None):
        clock.now += 1000
        method = TenSteps(clock, library, crash_after)

        def make(folder):
            return training.fit_and_save(method, method.fit, folder)

        make.__module__ = training.__name__
        return StageStore(tmp_path / "stages").compute("train", make, {})

    for library, crash_after in zip(["slow_a", "slow_b"], crashes, strict=False):
        with pytest.raises(KeyboardInterrupt):
            attempt(library, crash_after)
        assert list(tmp_path.rglob("*.scratch"))
    assert attempt("slow_c").facts == {"seconds": 10}
    assert not list(tmp_path.rglob("*.scratch"))
