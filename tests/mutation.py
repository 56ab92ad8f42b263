"""Seeded mutation testing of the kernel: plant one small fault at a time, and see who notices.

    python tests/mutation.py verify/kernel/piecewise --count 300 --seed 0 > first.txt
    python tests/mutation.py verify/kernel/piecewise --again first.txt --tests tests/core

Faults are planted in function bodies, in the memory of a process forked from a copy of the tree.
A mutant meets only those tests and campaign trials that reach its line. It is printed if none of
them fails ("survived"), there is none ("unreached") or one hangs ("timed out"). The exit code is 1
in the first two cases.
"""

import argparse
import ast
import gc
import os
import pkgutil
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from importlib import import_module
from multiprocessing import Pipe
from pathlib import Path
from random import Random
from types import CodeType, FunctionType
from typing import NamedTuple

import coverage
import pytest

ROOT = Path(__file__).resolve().parents[1]
MEMORY_BYTES = 4 * 2**30
SWAPS = {
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
}
for one, other in [
    (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.And, ast.Or),
]:
    SWAPS |= {one: (other,), other: (one,)}
NAMES = {"min": "max", "max": "min", "all": "any", "any": "all"}


def altered(node, **changes):
    return type(node)(**dict(ast.iter_fields(node)) | changes)


def replacements(node):
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for swap in SWAPS[type(op)]:
                    yield altered(node, ops=[*ops[:index], swap(), *ops[index + 1 :]])
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (altered(node, op=swap()) for swap in SWAPS.get(type(op), ()))
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            yield node.operand
        case ast.Call(func=ast.Name(id=name)) if name in NAMES:
            yield altered(node, func=ast.Name(NAMES[name], ast.Load()))
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Raise():
            yield ast.Pass()


class Mutant(NamedTuple):
    path: Path
    module: ast.Module
    function: ast.FunctionDef
    name: str  # stays the same when other functions are edited
    node: ast.AST
    replacement: ast.AST

    def __str__(self):
        before, after = (ast.unparse(node)[:90] for node in (self.node, self.replacement))
        return f"{self.name} at {self.node.lineno}:{self.node.col_offset}: {before}  ->  {after}"

    def plant(self, functions):
        """Give the loaded function the faulty code, so that every reference to it has the fault."""
        mutant = self

        class Planter(ast.NodeTransformer):
            def visit(self, node):
                if node is mutant.node:
                    return ast.copy_location(mutant.replacement, node)
                return self.generic_visit(node)

        Planter().visit(self.function)
        module = compile(ast.fix_missing_locations(self.module), str(self.path.resolve()), "exec")
        line = min(node.lineno for node in (self.function, *self.function.decorator_list))
        place = module.co_filename, self.function.name, line
        outer = next(code for code in codes_in(module) if place_of(code) == place)
        for code in codes_in(outer):  # its closures may have been made on import
            for function in functions[place_of(code)]:
                function.__code__ = code


def place_of(code):
    return code.co_filename, code.co_name, code.co_firstlineno


def codes_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def functions_in(scope, prefix=""):
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from functions_in(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            yield prefix + node.name, node


def mutants_of(path):
    module = ast.parse(path.read_bytes())
    for name, function in functions_in(module):
        nodes = (node for statement in function.body for node in ast.walk(statement))
        faults = ((node, new) for node in nodes for new in replacements(node))
        for number, fault in enumerate(faults):
            yield Mutant(path, module, function, f"{path}:{name}#{number}", *fault)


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

    def __init__(self, mutants, trials, seconds):
        self.mutants, self.trials, self.seconds = mutants, trials, seconds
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
            if outcome != "killed":
                print(outcome, mutant, flush=True)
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
        if not names:
            return "unreached"
        # Cheapest first, but a check that killed a mutant of this function is likely to again.
        order = sorted(
            names, key=lambda name: self.costs[name] / (1 + 20 * self.kills[mutant.function, name])
        )
        begun, code = forked(partial(self.meet, mutant, order))
        if not begun:
            pytest.exit(f"cannot plant {mutant}")
        if code == 0:
            return "survived"
        self.kills[mutant.function, begun[-1]] += 1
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


def chosen_mutants(given):
    files = (file for path in given.paths for file in sorted(path.rglob("*.py")) or [path])
    mutants = [mutant for file in files for mutant in mutants_of(file)]
    total = len(mutants)
    if given.again:
        names = set(given.again.read_text().split())
        mutants = [mutant for mutant in mutants if mutant.name in names]
    picked = Random(given.seed).sample(range(len(mutants)), min(given.count, len(mutants)))
    return [mutants[index] for index in sorted(picked)], total


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    option = parser.add_argument
    option("paths", nargs="*", type=Path, default=[Path("verify/kernel")], help="from the root")
    option("--count", type=int, default=300, help="the most mutants to draw")
    option("--seed", type=int, default=0)
    option("--tests", nargs="+", default=["tests/core"], help="what pytest is to collect")
    option("--trials", type=int, default=50, help="the number of campaign trials to add")
    option("--seconds", type=float, default=2, help="a mutant that lasts this long has survived")
    option("--again", type=lambda text: Path(text).resolve(), help="draw from this earlier output")
    given = parser.parse_args()
    for path in given.paths:
        if path.is_absolute() or not (ROOT / path).exists():
            parser.error(f"{path} is no path from the root of the project")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve() / "tree"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        os.chdir(copy)
        sys.path[:1] = [str(copy), str(copy / "tests")]
        os.environ |= {"NETPROOF_CACHE": f"{folder}/cache", "OPENBLAS_NUM_THREADS": "1"}
        mutants, total = chosen_mutants(given)
        if not mutants:
            parser.error("there is no mutant to run")
        session = Session(mutants, given.trials, given.seconds)
        options = ["-qqq", "--tb=no", "--no-summary"]
        code = pytest.main([*given.tests, *options, f"--basetemp={folder}/tmp"], [session])
        os.chdir(ROOT)
    counts = (f"{outcome}: {count}" for outcome, count in sorted(session.outcomes.items()))
    print(f"mutants: {session.outcomes.total()} of {total}", *counts, sep=", ")
    return code or int(session.outcomes["survived"] + session.outcomes["unreached"] > 0)


if __name__ == "__main__":
    sys.exit(main())
