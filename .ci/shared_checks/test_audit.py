import re
import subprocess
import sys
from pathlib import Path

SHARED = Path(__file__).parents[3] / "shared"


def test_the_interface_example_runs_under_pytest(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (SHARED / "interface.md").read_text(), re.S)
    (tmp_path / "example.py").write_text(example)
    command = [sys.executable, "-m", "pytest", "example.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "2 passed" in run.stdout
