"""Runs tests against mutants. Each mutant lives in the memory of a forked process."""

import gc
import os
import pkgutil
import resource
import signal
import time
from collections import Counter, defaultdict
from functools import partial
from importlib import import_module
from multiprocessing import Pipe
from pathlib import Path
from types import FunctionType

import coverage
import pytest
from mutants import place_of

MEMORY_BYTES = 4 * 2**30


def forked(work):
    """What the generator `work()` yields in a child process, and how that process ended."""
    reader, writer = Pipe(duplex=False)
    if (child := os.fork()) == 0:
        try:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
            for result in work():
                writer.send(result)
            os._exit(0)
        finally:
            os._exit(1)
    writer.close()
    results = []
    try:
        while True:
            results.append(reader.recv())
    except EOFError:
        return results, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


class Session:
    """A pytest plugin that replaces the test loop. A check is a function, true if it passes."""

    def __init__(self, mutants, trials, seconds, killers):
        self.mutants, self.trials, self.seconds = mutants, trials, seconds
        self.killers = killers  # the check that last killed each mutant, by name
        self.checks, self.costs, self.functions = {}, {}, defaultdict(list)
        self.reaching = defaultdict(set)  # by path and line
        self.kills = Counter()  # by function and check
        self.outcomes = Counter()
        self.passed = True

    def pytest_runtest_logreport(self, report):
        self.passed &= not report.failed

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self):
        return "", "", ""  # no progress marks

    def run_test(self, item):
        self.passed = True
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return self.passed

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("the tests cannot be collected")
        self.load(session.items)
        results, code = forked(self.trace)
        if code:
            pytest.exit(f"a check fails with no fault planted: {list(self.checks)[len(results)]}")
        *costs, self.reaching = results
        self.costs = dict(zip(self.checks, costs))
        for mutant in self.mutants:
            outcome = self.judge(mutant)
            self.outcomes[outcome] += 1
            if outcome in ("survived", "unreached"):
                self.killers.pop(mutant.name, None)
                print(f"{outcome} at line {mutant.node.lineno}\t{mutant.name}", flush=True)
        return True

    def load(self, items):
        kernel, campaign = import_module("verify.kernel"), import_module("campaign")
        if not Path(kernel.__file__).is_relative_to(Path.cwd()):
            pytest.exit(f"the kernel was loaded from {kernel.__file__}, not from the copy")
        for package in (kernel, import_module("verify.search")):
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                import_module(module.name)
        for name in ("hypothesis.strategies", "mpmath", "numpy", "sympy", "z3"):
            import_module(name)  # once, and not against each mutant's time limit
        self.checks = {item.nodeid: partial(self.run_test, item) for item in items}
        for n in range(self.trials):
            self.checks[f"trial {n}"] = lambda n=n: not campaign.run_trial(0, None, n).failures
        for candidate in gc.get_objects():
            if type(candidate) is FunctionType:
                self.functions[place_of(candidate.__code__)].append(candidate)
        gc.freeze()  # or each child would copy every page of memory

    def trace(self):
        """The seconds that each check takes, then the checks that reach each line."""
        paths = {str(mutant.path.resolve()): mutant.path for mutant in self.mutants}
        tracer = coverage.Coverage(data_file=None, include=list(paths), config_file=False)
        with tracer.collect():
            for name, check in self.checks.items():
                tracer.switch_context(name)
                start = time.process_time()
                if not check():
                    raise SystemExit
                yield time.process_time() - start
        for file, path in paths.items():
            for line, names in tracer.get_data().contexts_by_lineno(file).items():
                self.reaching[path, line].update(names)
        yield self.reaching

    def judge(self, mutant):
        lines = range(mutant.node.lineno, mutant.node.end_lineno + 1)
        names = set().union(*(self.reaching[mutant.path, line] for line in lines))
        names.discard("")  # coverage's name for what runs outside any check
        if not names:
            return "unreached"

        def rank(name):  # cheapest first, but a check that has killed here is likely to again
            cost = self.costs[name] / (1 + 20 * self.kills[mutant.function, name])
            return name != self.killers.get(mutant.name), cost

        order = sorted(names, key=rank)
        begun, code = forked(partial(self.meet, mutant, order))
        if not begun:
            pytest.exit(f"cannot plant {mutant.name}")
        if code == 0:
            return "survived"
        self.kills[mutant.function, begun[-1]] += 1
        self.killers[mutant.name] = begun[-1]
        return "timed out" if code == -signal.SIGPROF else "killed"

    def meet(self, mutant, order):
        mutant.plant(self.functions)
        for name in order:
            yield name
            signal.setitimer(signal.ITIMER_PROF, 2 + 4 * self.costs[name])
            if not self.checks[name]():
                raise SystemExit
            if time.process_time() > self.seconds:
                return
