PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --dist worksteal
OLDEST := .venv/oldest
OLDEST_PYTEST := PHYSZOO_REQUIRE_METAWORLD=1 $(subst $(BIN),$(OLDEST)/bin,$(PYTEST))
OLDEST_PIP := $(OLDEST)/bin/python -m pip install --quiet --no-compile --constraint $(OLDEST)/constraints.txt
# Their quick tests use every dependency but Ray, for which one slow test is added.
OLDEST_TESTS := tests/test_formats.py tests/envs/manipulation tests/envs/render tests/envs/phyre/test_env.py \
	tests/envs/soft/test_solver.py tests/test_gallery.py::TestMetaWorld \
	$(patsubst %,tests/agents/test_%.py,images sb3_zips vlm) \
	tests/agents/test_shipped_policies.py::test_it_succeeds_in_metaworld \
	$(patsubst %,tests/runners/test_%.py,cluster collection demos evaluation figures flags minari report)

.PHONY: demo test test-all test-oldest lint docs reference official

demo: .venv/installed
	$(BIN)/physzoo eval --env phyre/BallWithin-v0 --agent kde --fold 0 --videos 5

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

# Every dependency at the lower bound that pyproject.toml declares for it. Meta-World is tested
# only here, since it pins MuJoCo to that bound.
test-oldest: $(OLDEST)/installed
	$(OLDEST_PYTEST) -k "not slow or node_is_killed" $(OLDEST_TESTS)
	$(OLDEST_PYTEST) -m slow -k "metaworld or with_extra" tests/test_docs.py tests/test_gallery.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a web site. A broken link fails the build.
docs: .venv/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site
	cp site/README.html site/index.html
	@echo "Open site/index.html"

# The pages that are written from the code.
reference: .venv/installed-dev
	$(BIN)/python -m docs.generators.reference
	$(BIN)/python -m docs.generators.gallery

official: .venv/installed
	$(BIN)/physzoo official

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The build is not isolated, so that it has the lower bound of hatchling too.
$(OLDEST)/installed: .venv/installed .ci/lower_bounds.py
	$(PYTHON) -m venv --clear $(OLDEST)
	$(BIN)/python .ci/lower_bounds.py > $(OLDEST)/constraints.txt
	$(OLDEST_PIP) hatchling editables
	$(OLDEST_PIP) --no-build-isolation --editable '.[metaworld,test]'
	touch $@
