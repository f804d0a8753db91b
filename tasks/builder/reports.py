"""Tells our reports on a refused package from its files, even once its folder has another name."""

import re

from tasks.builder import names
from tasks.common.storage import Entry

_OUR_STARTS = {
    names.FAILURE_DATA: re.compile(rb'\{\s*"format": \d+,\s*"item": (null|"\w+"),\s*"findings": \['),
    names.FAILURE_REPORT: re.compile(
        rb"<!DOCTYPE html>.*<title>.* was not loaded</title>\s*<style>", re.DOTALL
    ),
}
_FIRST_BYTES = 2048


def is_report(file: Entry) -> bool:
    """Whether we wrote this file. A delivered `ship.log.html` starts otherwise."""
    for ending, start in _OUR_STARTS.items():
        if file.name.endswith(ending):
            with file.location.stream() as content:
                return bool(start.match(content.read(_FIRST_BYTES)))
    return False
