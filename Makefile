# Each target first installs what it lacks. See docs/install.md.

PYTHON ?= python3
export PYTHON
# The tests of faults and batch jobs spend most of their time waiting for deadlines.
RUST_TEST_THREADS ?= 4
export RUST_TEST_THREADS

INSTALL := scripts/install-packages.sh
WITH_MPI := scripts/with-mpi.sh
VENV := .venv
SHELL_SCRIPTS := .ci/run $(shell find scripts $(wildcard jobscripts) -type f ! -name '*.md' ! -name '*.py*')
SHELL_SCRIPTS += $(wildcard tests/faults/rig/*.sh tests/batch/*.sh)

.PHONY: build run test bench trial lint
# Two targets at once would fight over apt's lock and the virtual environment.
.NOTPARALLEL:

build:
	@$(INSTALL) build
	$(WITH_MPI) cargo build --release --locked

run: build
	@$(WITH_MPI) scripts/run-example.sh

test:
	@$(INSTALL) build python faults slurm
	@$(MAKE) --silent $(VENV)/test.installed
	$(WITH_MPI) cargo test --locked
	$(WITH_MPI) $(VENV)/bin/python -m pytest postprocess

bench:
	@$(INSTALL) build python faults bench
	@$(WITH_MPI) scripts/install-peers.sh
	$(WITH_MPI) cargo bench --locked --bench peers -- $(BENCH)

trial:
	@$(INSTALL) build faults
	$(WITH_MPI) cargo bench --locked --bench trial -- $(TRIAL)

lint:
	@$(INSTALL) build python lint
	@$(MAKE) --silent $(VENV)/lint.installed
	cargo fmt --check
	$(WITH_MPI) cargo clippy --locked --all-targets -- -D warnings
	$(VENV)/bin/ruff check --config postprocess/pyproject.toml .
	$(VENV)/bin/ruff format --check --config postprocess/pyproject.toml .
	$(VENV)/bin/mypy --strict --config-file postprocess/pyproject.toml postprocess/src
	$(VENV)/bin/mypy --strict --ignore-missing-imports benches/drivers
	shellcheck --external-sources $(SHELL_SCRIPTS)

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

# The stem names an extra of the Python package.
$(VENV)/%.installed: postprocess/pyproject.toml | $(VENV)/bin/pip
	echo "Installing postprocess[$*] into $(VENV)"
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable './postprocess[$*]'
	touch $@
