"""The entries that docs/contributing.md shows are all that a new function or norm needs."""

import re
import subprocess
import sys
from pathlib import Path

from verify.kernel.functions import INFINITY
from verify.kernel.norms import NORMS

PAGE = Path(__file__).parents[1] / "docs/contributing.md"
FUNCTION, NORM = re.findall(r"^```py\n(.*?)^```", PAGE.read_text(), re.S | re.M)


def run_with(module, table, entries, program, folder):
    """In a new process, as the entries must be there before anything reads the table."""
    start = f"import verify.kernel.{module} as m\nexec({f'{table} |= {{{entries}}}'!r}, vars(m))\n"
    done = subprocess.run(
        [sys.executable, "-c", start + program], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


WITH_ASINH = """
import math
from verify import *

(x,) = inputs("x")
net, line = Network([x], [activate("asinh", 2 * x)]), Box(x=(-1, 1))
export_onnx(net, "net.onnx")
net.save("net.json")
for value in (
    net.evaluate_numpy([0.5])[0, 0],
    net.evaluate_mpmath(["1/2"])[0],
    net.to_sympy().subs(sympy_formula("x", "x"), 0.5),
    *(Network.load(name).enclose(["1/2"])[0][0] for name in ("net.onnx", "net.json")),
):
    assert abs(float(value) - math.asinh(1)) < 1e-14
error = sup_error(net, "3*x/2", on=line)  # asinh(sqrt(7)/3) - sqrt(7)/4
assert error <= "0.134" and not error <= "0.1339"
assert float_run(error <= "0.134", "float32")
assert equal(net, "-asinh(-2*x)", on=line)
assert sup_error(derivative(net, "x"), "2/sqrt(1 + 4*x^2)", on=line) <= "1e-9"
"""

WITH_SEMINORMS = """
from verify import *
from verify.cli import exit_code_of

x, y = inputs("x y")
Network([x, y], [9 + 7 * x + relu(x) ** 2 + x * y]).save("net.json")
check = "check net.json --domain x=-1:1 --domain y=0:1 --certificate proof.json".split()
for norm, target, below, above in [
    ("h1", "0", "11.38", "11.39"),  # sqrt(389/3)
    ("h1", "sin(y)", "11.45", "11.46"),  # sqrt(392/3 + sin(2)/2)
    ("hessian", "0", "1.99", "2"),
    ("hessian", "3*sin(y)", "2.52", "2.53"),  # 3 sin(1)
]:
    for bound, code in ((above, 0), (below, 1)):
        options = ["--norm", norm, "--target", target, "--bound", bound]
        assert exit_code_of(check + options) == code, options
        assert exit_code_of(["replay", "proof.json"]) == 0
"""


def test_a_function_is_one_entry(tmp_path):
    run_with("functions", "FUNCTIONS", FUNCTION, WITH_ASINH, tmp_path)


def test_a_norm_is_one_entry(tmp_path):
    run_with("norms", "NORMS", NORM, WITH_SEMINORMS, tmp_path)


def test_no_norm_combines_fields_that_the_rules_read_apart():
    for norm in NORMS.values():
        if norm.pointwise or norm.is_signed or norm.euclidean:
            assert (norm.orders, norm.p) == ((int(norm.euclidean),), INFINITY)
