PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lab release bench lock

demo: $(INSTALLED) ## grade a sample class in layerwise-demo/
	@$(BIN)/layerwise demo

test: $(INSTALLED) ## lint, type-check and test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses=auto --dist=loadgroup

lab: $(INSTALLED) ## work the lessons, on copies in workspace/ that are never overwritten
	@mkdir -p workspace
	@for lesson in release/*/; do \
		copy=workspace/$$(basename $$lesson); [ -e $$copy ] || cp -R $$lesson $$copy; \
		cp util.py $$copy; \
	done
	cd workspace && PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab $(ARGS)

release: $(INSTALLED) ## regenerate release/ from source/
	$(BIN)/nbgrader generate_assignment '*' --force --log-level=WARN

bench: $(INSTALLED) ## time everything that people wait for
	$(BIN)/python benchmarks/figures.py
	$(BIN)/python benchmarks/grading.py $(ARGS)

lock: ## pin requirements.txt from pyproject.toml; needs uv
	{ uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet && echo "-e ."; } > requirements.txt

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	@touch $@
