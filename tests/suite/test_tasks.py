import json

from verify.suite.launcher import Launcher
from verify.suite.loading import select
from verify.suite.tasks import Terms, run_here


def test_a_long_sweep_is_not_worked_out_for_each_task(project):
    path = project.write("""
        asked = []
        @claim(m=range(200), where=lambda m: asked.append(m) is None)
        def c(m):
            return exact(m) < 200
    """)
    (entry,) = select([str(path)])
    assert len(run_here(entry, Terms()).instances) == 200
    assert len(entry.family.module.asked) <= 3 * 200


def test_instances_that_print_alike_keep_their_own_certificates(quick):
    quick.write("""
        @claim(f=[lambda: [1], lambda: [2]])
        def alike(f):
            return [error(m) <= 1 for m in f()]

        @claim(ms=["1", "1.2"])
        def numbered(ms):
            return [error(m) <= 1 for m in {"1": [1, 2], "1.2": [3]}[ms]]
    """)
    for claim in json.loads(quick("run", "paper.py", "--json").out)["claims"]:
        for instance in claim["instances"]:
            files = (quick.root / "reports" / name for name in instance["certificates"])
            kept = [json.loads(file.read_text())["upper"] for file in files]
            assert kept == [part["upper"] for part in instance.get("parts", [instance])]


def test_a_worker_started_ahead_is_used_or_ended():
    launcher = Launcher()
    launcher.start_ahead()
    spare = launcher._spare
    with launcher.launch() as first:
        first.kill()
    assert first is spare
    launcher.start_ahead()
    spare = launcher._spare
    launcher.close()
    assert spare.returncode is not None
