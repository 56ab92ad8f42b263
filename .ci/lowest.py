"""Prints a pin for the lowest version of each dependency that users install, and of pytest."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
pytest = [each for each in extras["test"] if each.startswith("pytest>")]
for requirement in (*project["dependencies"], *extras["dask"], *extras["onnx"], *pytest):
    if ">=" not in requirement:
        raise SystemExit(f"pyproject.toml: {requirement} needs a lowest version")
    print(requirement.replace(">=", "=="))
