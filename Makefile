# `make demo` and `make test` set up whatever they need. PYTHON=python3.14 chooses the Python for a new .venv.
BIN := .venv/bin
DEMO := data/demo

.PHONY: demo test test-models test-rest lint perf setup dev-setup

# Where Blender cannot be installed, the demo falls back to the analytic engine.
demo: setup
	@engine=blender; test -f .venv/installed-blender || { \
	    engine=analytic; echo "Blender is not installed, so the demo uses the analytic engine."; }; \
	set -x; $(BIN)/ovt render --patterns all --pairs 75 --engine $$engine --out $(DEMO)
	$(BIN)/ovt sheet $(DEMO) --out runs/demo/sheet.png
	$(BIN)/sgbench chance --data $(DEMO) --out runs/demo/chance.json
	$(BIN)/sgbench evaluate runs/demo/chance.json --data $(DEMO)
	$(BIN)/baselines predict state-reader --data $(DEMO) --out runs/demo/state-reader.json
	$(BIN)/sgbench evaluate runs/demo/state-reader.json --data $(DEMO) --report runs/demo/report.html
	rm -rf runs/demo/board && cp -R leaderboard/entries runs/demo/board
	for name in chance state-reader; do $(BIN)/sgbench submit runs/demo/$$name.json --data $(DEMO) --board runs/demo/board || exit; done
	$(BIN)/sgbench board --board runs/demo/board --out runs/demo/site >/dev/null
	@echo "The pictures are in $(DEMO). runs/demo/sheet.png shows one pair of each pattern beside its graph."
	@echo "Open runs/demo/report.html for the model's errors, and runs/demo/site/index.html for the leaderboard."

# Most tests keep one core busy, so the two halves run side by side.
test: dev-setup
	@$(MAKE) --no-print-directory --keep-going -j2 test-models test-rest

test-models:
	OMP_NUM_THREADS=1 $(BIN)/pytest -q tests/baselines

test-rest:
	$(BIN)/pytest -q --ignore tests/baselines

lint: dev-setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

perf: dev-setup
	$(BIN)/python -m perf.table

setup:
	@PYTHON="$(PYTHON)" sh scripts/setup.sh all

dev-setup:
	@PYTHON="$(PYTHON)" sh scripts/setup.sh all,dev
