"""Writes out the configsets that Solr's cores are made from."""

from collections.abc import Mapping
from pathlib import Path

from flows.cli.running import show
from tasks.common.storage import Write, locate
from tasks.common.storage.transfer import copy
from tasks.common.summary import Summary


def write_configsets(operation: str, ours: Path, folder: str, cores: Mapping[str, str], as_json: bool) -> int:
    """Copy our Solr configsets to a folder. `cores` says where each core's configset will then be."""
    summary, target = Summary(operation), locate(folder)
    for file in locate(ours).walk():
        copy(file.location, target / file.relative, Write.REPLACE)
        summary.rows.append({"written": str(target / file.relative)})
    summary.notes += [f"Make a core: solr create -c {name} -d {locate(at)}" for name, at in cores.items()]
    return show(summary, as_json)
