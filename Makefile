PYTHON ?= python3
# pip reads this in tox's environments too.
export PIP_CONSTRAINT := $(CURDIR)/constraints.txt

plugins := $(patsubst %/pyproject.toml,./%,$(wildcard plugins/*/pyproject.toml))

.PHONY: demo install test docs
.DELETE_ON_ERROR:

demo: install
	PATH="$(CURDIR)/.venv/bin:$$PATH" recipes/demo/built-in
	PATH="$(CURDIR)/.venv/bin:$$PATH" recipes/demo/run work/demo

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(wildcard bin/* plugins/*/pyproject.toml)
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet $(addprefix --editable ,'.[recipes]' $(plugins))
	touch $@

test: .tools/tox/bin/tox
	.tools/tox/bin/tox $(TOX)

.tools/tox/bin/tox:
	$(PYTHON) -m venv .tools/tox
	.tools/tox/bin/python -m pip install --quiet 'tox>=4'

docs: install
	.venv/bin/python docs/make_reference.py > docs/commands.md
