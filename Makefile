PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install test test-slow test-production lint messages screenshots

run: install
	@$(BIN)/skilldesk serve

install: .venv/installed

test: .venv/installed-dev
	node --test --test-reporter=dot tests/js/*.test.js
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow and not production" $(ARGS)

# Needs Chromium.
test-slow: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m slow $(ARGS)

# Needs PostgreSQL and Redis to be installed. The tests start their own servers.
test-production: .venv/installed-dev
	TEST_DATABASE=postgresql $(BIN)/pytest -n 2 --dist loadfile -m "not processes and not production" $(ARGS)
	$(BIN)/pytest -n 2 --dist loadfile -m production $(ARGS)

# Needs Node.js, for the JavaScript and CSS.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	SKILLDESK_HOME=.venv/home $(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.11 check --error-on-warnings
	SKILLDESK_HOME=.venv/home $(BIN)/skilldesk makemigrations --check --dry-run

# Needs GNU gettext. The compiled catalogues are committed, so that installing doesn't.
messages: .venv/installed
	for domain in django djangojs; do \
		SKILLDESK_HOME=.venv/home $(BIN)/skilldesk makemessages --all --domain $$domain \
			--no-location --no-obsolete --no-wrap --ignore tests --ignore vendor || exit 1; \
	done
	SKILLDESK_HOME=.venv/home $(BIN)/skilldesk compilemessages --ignore .venv

# The README's pictures are taken by the browser tests.
screenshots: .venv/installed-dev
	SCREENSHOTS=.venv/screenshots $(BIN)/pytest tests/browser -k "no_model or greedy or merge"
	for name in chat preview audit; do cp .venv/screenshots/$$name.png docs/images/; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed
