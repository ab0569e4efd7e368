PYTHON ?= python3
BIN := .venv/bin
PYTEST_ON_TWO := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

.PHONY: run test test-browser test-pretrained lint architectures messages benchmark

run: .venv/app-installed
	$(BIN)/headscope $(FLAGS)

test: .venv/dev-installed
	$(PYTEST_ON_TWO) --ignore=tests/browser

test-browser: .venv/dev-installed node_modules/.installed
	$(PYTEST_ON_TWO) tests/browser

# Downloads about 6 GB of models the first time.
test-pretrained: .venv/dev-installed
	$(BIN)/pytest -m pretrained

# mypy finds the root package only through a folder that bears its name.
lint: .venv/dev-installed node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	link=$$(mktemp -d) && ln -s "$(CURDIR)" "$$link/headscope" && cd "$$link" && \
	  "$(CURDIR)/$(BIN)/mypy" --config-file headscope/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" -p headscope; \
	  status=$$?; rm -r "$$link"; exit $$status
	npx eslint viz/web ui/web
	npx tsc --checkJs --noEmit

architectures: .venv/dev-installed
	$(BIN)/python tests/survey_architectures.py $(FLAGS)

messages: .venv/app-installed
	$(BIN)/python -m headscope.language.extraction $(FLAGS)

benchmark: .venv/dev-installed .venv-peers/installed .venv-auto-circuit/installed
	$(BIN)/pip install --no-deps bertviz==1.4.1
	npm install --no-package-lock --prefix benchmarks
	PYTHONPATH=tests $(BIN)/python benchmarks/run.py $(FLAGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/app-installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/dev-installed: requirements-dev.txt .venv/app-installed
	$(BIN)/pip install -r requirements-dev.txt
	touch $@

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -r benchmarks/peers.txt
	touch $@

.venv-auto-circuit/installed: benchmarks/auto-circuit.txt
	$(PYTHON) -m venv .venv-auto-circuit
	.venv-auto-circuit/bin/pip install -r benchmarks/auto-circuit.txt
	.venv-auto-circuit/bin/pip install --no-deps auto-circuit==1.0.1
	touch $@

node_modules/.installed: package.json
	npm install --no-package-lock
	touch $@
