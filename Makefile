PYTHON ?= python3
BIN := .venv/bin
PROGRAMS := tesseract-ocr tesseract-ocr-eng tesseract-ocr-deu libreoffice-writer libreoffice-impress fonts-liberation chromium \
	imagemagick qpdf clamav-daemon
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Tests start thousands of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-slow faults lint bench image containers manifests services programs install pins clean

demo: install
	$(BIN)/stackroom demo

PYTEST := $(BIN)/pytest --numprocesses=2 --dist=worksteal

test: install
	$(PYTEST) -m 'not slow'

test-slow: install services
	$(PYTEST) -m slow

test-all: test test-slow

SEEDS ?= 1
faults: install services
	FAULT_SEEDS="$(SEEDS)" $(BIN)/pytest tests/faults tests/newspapers/test_decisions.py --every-write $(if $(RESUME),,--cache-clear)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install services
	$(BIN)/python -m benchmarks

services: .services/bin/weed tests/browser/node_modules/.installed programs

tests/browser/node_modules/.installed: tests/browser/package.json | .services/bin/weed
	PATH="$(CURDIR)/.services/bin:$$PATH" npm install --prefix tests/browser --no-package-lock --ignore-scripts --no-audit --no-fund --silent
	touch $@

programs:
	@command -v apt-get >/dev/null || { echo "Without apt, install the like of these yourself: $(PROGRAMS)"; exit 0; }; \
	if dpkg-query --show --showformat='$${db:Status-Status}\n' $(PROGRAMS) 2>&1 | grep -qvx installed; then \
		$(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(PROGRAMS); \
	fi

image:
	.ci/image
	.ci/podman run --rm --network=none --entrypoint=sh localhost/stackroom -ec 'stackroom doctor; stackroom demo'

containers: install .services/bin/weed
	.ci/image
	unshare --net --mount sh -ec 'ip link set lo up; $(BIN)/pytest --no-skips tests/kubernetes/in_containers.py'

manifests: .services/bin/weed
	.services/bin/helm template stackroom helm --skip-tests >k8s/base/stackroom.yaml
	.services/bin/helm template stackroom helm --values helm/values-autoscaling.yaml \
		--show-only templates/dask.yaml --show-only templates/network.yaml \
		| awk 'BEGIN { RS = ORS = "---\n" } !/name: stackroom-inside/' | sed '$$d' >k8s/overlays/autoscaling/dask.yaml

install: .venv/.installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "stackroom needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[test]'
	touch $@

.venv/.lint: .venv/.installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[test,lint]'
	touch $@

.services/bin/weed: services.yml
	@command -v micromamba >/dev/null || { echo "make services needs micromamba: see CONTRIBUTING.md"; exit 2; }
	rm -rf .services
	micromamba create --yes --quiet --prefix "$(CURDIR)/.services" --file services.yml
	touch $@

pins: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --upgrade --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

clean:
	rm -rf .venv .services tests/browser/node_modules
