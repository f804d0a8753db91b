"""Imports every flow, so that a process which is forked from this one starts at once."""

from importlib import import_module

from flows.pipelines import BUILT_IN

for package in map(import_module, BUILT_IN):
    for name in package.__all__:
        getattr(package, name)
