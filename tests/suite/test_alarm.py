import signal
import time

import pytest

from verify.suite import tasks
from verify.suite.alarm import Overrun, alarm, disarm
from verify.suite.loading import select


def test_an_outer_limit_outlives_an_inner_one():
    with pytest.raises(Overrun), alarm(0.05):
        with alarm(0.04):
            pass
        time.sleep(60)


def test_an_outer_limit_that_is_sooner_rings_first():
    with pytest.raises(Overrun), alarm(0.01), alarm(99):
        time.sleep(60)


def test_a_disarmed_alarm_is_silent():
    with alarm(60):
        disarm()
        assert signal.getitimer(signal.ITIMER_REAL)[0] == 0


def test_a_hang_in_this_process_costs_only_its_instance(project, monkeypatch):
    monkeypatch.setattr(tasks.Terms, "patience", 0.5)
    path = project.write(
        "@claim(s=[999, 0])\ndef c(s):\n    time.sleep(s)\n    return exact(s) < 1"
    )
    stuck, next_one = tasks.run_here(*select([str(path)]), tasks.Terms()).instances
    assert stuck.verdict.status == "undecided" and "time limit" in stuck.verdict.reason
    assert next_one.verdict.status == "proved"


def test_the_attack_has_only_the_time_that_is_left(project, monkeypatch):
    def endless(verdicts):
        while True:
            pass

    monkeypatch.setattr("verify.search.attack.attack", endless)
    monkeypatch.setattr(tasks, "_LEAST_ATTACK_SECONDS", -tasks.Terms().timeout)
    path = project.write("@claim\ndef c():\n    return error(1) <= 1")
    assert tasks.run_here(*select([str(path)]), tasks.Terms()).status == "proved"
