"""One Solr core, with errors that say what to do."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import pysolr
import requests

from tasks.common.errors import StackroomError, UsageError
from tasks.items.model import moment

_CONNECT_SECONDS = 5


class IndexUnavailableError(StackroomError):
    pass


class Core:
    """`setting` is where the address came from, and `command` prints the configset that the core needs."""

    def __init__(self, url: str, setting: str, command: str, seconds: float = 60) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise UsageError(f"{setting} is not a web address.", "Write it as http://host:8983/solr/core.")
        self.name = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
        credentials = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        self._solr = pysolr.Solr(self.name, timeout=(_CONNECT_SECONDS, seconds), auth=credentials)
        self._remedy = f"Check {setting}, and that the core was made from `{command}`."
        # It logs a traceback for each error that it also raises.
        logging.getLogger("pysolr").disabled = True

    @contextmanager
    def asking(self) -> Iterator[pysolr.Solr]:
        try:
            yield self._solr
        except (pysolr.SolrError, requests.RequestException, ValueError) as error:
            raise IndexUnavailableError(
                f"Cannot use the Solr core {self.name}: {' '.join(str(error).split())[:300]}.", self._remedy
            ) from None


def solr_time(seconds: float) -> str:
    return moment(seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")
