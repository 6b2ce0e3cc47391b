# Each target sets up what it needs in .venv. Only Python 3.11+ and Rust are assumed.

PYTHON ?= python3
FUZZ_SECONDS ?= 60
BIN := .venv/bin
PY := $(BIN)/python
PACKAGE := .venv/.package

export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(CURDIR)/$(PY)

.DEFAULT_GOAL := help
.PHONY: help demo test lint format bench wheel fuzz
# Two installs into one environment would race.
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-7s %s\n", $$1, $$2 }' Makefile

demo: .venv/.group-bench $(PACKAGE) ## Evaluate a real classifier, then time ten million rows
	$(PY) examples/demo.py

test: .venv/.group-test $(PACKAGE) lint ## Run the linters, the Rust tests and the Python tests
	cargo test
	$(PY) -m pytest -q benches --rows 1000 --benchmark-disable
	$(PY) -m pytest -q

lint: .venv/.group-test $(PACKAGE) ## Check formatting, lints, types and the extension's stub
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	cargo fmt --check
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --all-targets --all-features -- -D warnings
# Clippy links nothing, so naming any file as libFuzzer saves compiling it and needing C++.
	CUSTOM_LIBFUZZER_PATH=/dev/null cargo clippy --all-targets --manifest-path fuzz/Cargo.toml -- -D warnings
	$(BIN)/mypy
	$(PY) -m mypy.stubtest --mypy-config-file pyproject.toml fastclf._core

format: .venv/.group-lint ## Format the Python and Rust sources
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	cargo fmt
	cargo fmt --manifest-path fuzz/Cargo.toml

bench: .venv/.group-test $(PACKAGE) ## Run benches/; ARGS="-k roc_auc" goes to pytest
	$(PY) -m pytest -q benches --benchmark-min-rounds 3 --benchmark-max-time 0.3 \
		--benchmark-columns min,median,rounds $(ARGS)

# Zig links against an old glibc, which makes a Linux wheel portable without a container.
ifeq ($(shell uname -s),Linux)
PORTABLE := --zig --compatibility manylinux2014
endif

wheel: .venv/.group-wheel ## Build a portable wheel and an sdist in dist/
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/maturin build --release --out dist $(PORTABLE)
	$(BIN)/maturin sdist --out dist

fuzz: | $(BIN)/cargo-fuzz ## Fuzz the kernels for FUZZ_SECONDS; needs a C++ compiler
	$(BIN)/cargo-fuzz run --sanitizer none kernels -- -max_total_time=$(FUZZ_SECONDS)

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: set PYTHON")'
	$(PYTHON) -m venv .venv
# Dependency groups need pip 25.1.
	$(PY) -m pip install --quiet 'pip>=25.1'
	@touch $@

.venv/.group-%: pyproject.toml | .venv/.created
	$(PY) -m pip install --quiet --group $*
	@touch $@

# Python sources are used in place, so only these changes call for a new build.
$(PACKAGE): Cargo.toml pyproject.toml $(shell find src -name '*.rs') | .venv/.group-build
	$(BIN)/maturin develop --release
	@touch $@

$(BIN)/cargo-fuzz: | .venv/.created
	cargo install --locked --root .venv cargo-fuzz
