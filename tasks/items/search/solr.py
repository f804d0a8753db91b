"""One Solr core, with errors that say what to do."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import pysolr
import requests

from tasks.common.errors import StackroomError, UsageError
from tasks.items.model import moment

_CONNECT_SECONDS = 5
# Solr would otherwise replace ${name} in any parameter, and so in users' text.
LITERALLY = {"expandMacros": "false"}


class IndexUnavailableError(StackroomError):
    """A Solr core does not answer, or refuses a request."""


class Core:
    """A Solr core.

    `setting` is where the address came from, and `command` prints the configset that the core needs.
    """

    def __init__(self, url: str, setting: str, command: str, seconds: float = 60) -> None:
        try:
            # The address of a core's page in Solr's own UI is the one that people copy.
            parts = urlsplit(re.sub(r"/#/([\w.-]+)[^@]*$", r"/\1", url.strip()))
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise UsageError(f"{setting} is not a web address.", "Write it as http://host:8983/solr/core.")
        if "@" in parts.path + parts.query + parts.fragment:
            raise UsageError(f"{setting} has a /, ? or # in its password.", "Write them as %2F, %3F and %23.")
        self.name = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
        credentials = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        self._solr = pysolr.Solr(self.name, timeout=(_CONNECT_SECONDS, seconds), auth=credentials)
        self._remedy = f"Check {setting}, and that the core was made from `{command}`."
        # It logs a traceback for each error that it also raises.
        logging.getLogger("pysolr").disabled = True

    @contextmanager
    def asking(self) -> Iterator[pysolr.Solr]:
        """Yield the client, and turn its errors into IndexUnavailableError."""
        try:
            yield self._solr
        except (pysolr.SolrError, requests.RequestException, ValueError) as error:
            raise IndexUnavailableError(
                f"Cannot use the Solr core {self.name}: {' '.join(str(error).split())[:300]}.", self._remedy
            ) from None


def solr_time(seconds: float) -> str:
    """Return a time of the ledger as Solr writes it."""
    return moment(seconds).isoformat(timespec="milliseconds").replace("+00:00", "Z")
