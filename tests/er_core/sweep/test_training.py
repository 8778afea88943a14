"""Resuming, and the seconds of a stage. The clocks are fake, so nothing here depends on real time."""

import logging
import os
from types import SimpleNamespace

import pytest

from er_core.method import TRAINING_LOG
from er_core.stages.store import StageStore
from er_core.sweep import training


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1e9)
    monkeypatch.setattr(
        training, "time", SimpleNamespace(time=lambda: clock.now, perf_counter=lambda: clock.now)
    )
    return clock


class TenSteps:
    """A step takes one second, and every third one is saved."""

    def __init__(self, clock, crash_after):
        self.clock, self.crash_after = clock, crash_after

    def resume_from(self, folder):
        self.saved = folder / "step"

    def fit(self):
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
    def attempt(crash_after=None):
        clock.now += 1000
        method = TenSteps(clock, crash_after)

        def make(folder):
            return training.fit_and_save(method, method.fit, folder)

        make.__module__ = training.__name__
        return StageStore(tmp_path / "stages").compute("train", make, {})

    for crash_after in crashes:
        with pytest.raises(KeyboardInterrupt):
            attempt(crash_after)
        assert list(tmp_path.rglob("*.scratch"))
    assert attempt().facts == {"seconds": 10}
    assert not list(tmp_path.rglob("*.scratch"))
