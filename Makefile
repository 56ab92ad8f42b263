# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
LEANING := tests/onnx tests/stored tests/suite/test_cluster.py \
	tests/report/test_formats.py tests/cli/test_commands.py tests/cli/test_flags.py \
	tests/search/test_attack.py tests/smooth/test_sympy.py tests/floats/test_verdicts.py \
	tests/dense/test_branch_rule.py

.PHONY: suite test lowest lint benchmarks

suite: .venv/base
	$(BIN)/netproof run

test: .venv/test
	$(BIN)/python -m pytest -q -n auto --dist worksteal

# The tests that lean most on other packages, with the lowest versions that we declare.
lowest: .venv/lowest/installed
	.venv/lowest/bin/python -m pytest -q -n auto --dist worksteal $(LEANING)

lint: .venv/test .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/test
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/test .venv/lint: .venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.venv/lowest/installed: pyproject.toml .ci/lowest.py | $(BIN)/python
	$(PYTHON) -m venv --clear .venv/lowest
	$(PYTHON) .ci/lowest.py > .venv/lowest/pins.txt
	.venv/lowest/bin/python -m pip install --quiet --no-compile --constraint .venv/lowest/pins.txt --editable '.[test]'
	touch $@
