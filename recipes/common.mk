# What every recipe starts with.

SHELL := bash
.SHELLFLAGS := -e -o pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:

ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
HERE := $(abspath $(dir $(firstword $(MAKEFILE_LIST))))
export PATH := $(PATH):$(ROOT)/.venv/bin

DATA ?= $(ROOT)/../shared/data
WORK ?= $(ROOT)/work/$(notdir $(HERE))
# The interpreter that has the package.
PYTHON ?= $(dir $(shell PATH="$(PATH)" bash -c 'type -P fsmt'))python
