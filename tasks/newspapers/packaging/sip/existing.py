"""Folders and copies that earlier runs, other tools or people left in the output roots."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tasks.common.storage import Entry, Location
from tasks.common.storage.transfer import original_name
from tasks.newspapers import layout
from tasks.newspapers.naming.names import IssueKey, is_litter
from tasks.newspapers.packaging.sip.state_files import SipState, read_state
from tasks.newspapers.review.decisions import Decision


@dataclass(frozen=True)
class OldFolder:
    """A SIP folder that may have to give way. `md5s` leaves out the state file and litter."""

    path: str
    files: list[Entry]
    state: SipState | None
    md5s: dict[str, str]

    @classmethod
    def read(cls, root: Location, path: str) -> "OldFolder":
        """List and checksum a folder below a root."""
        files = (root / path).walk()
        state = read_state(files)
        counted = [file for file in files if not is_litter(file.name)]
        md5s = {
            file.relative: file.location.md5() for file in counted if not state or file.relative != state.file
        }
        return cls(path, files, state, md5s)

    @property
    def finished(self) -> bool:
        """Whether it has the marker, which is written last."""
        return self.marker in self.md5s or layout.MARKER in self.md5s

    @property
    def marker(self) -> str:
        """The name of the marker that it was made with."""
        return self.state.marker if self.state else layout.MARKER

    @cached_property
    def must_be_kept(self) -> bool:
        """Whether it is finished and not exactly as we left it, and so holds somebody's work."""
        return self.finished and (self.state is None or self.state.manifest != self.md5s)

    def rests_on(self, decision: Decision) -> bool:
        """Return whether the SIP was built with this decision."""
        return self.state is not None and decision.made.id in self.state.decisions

    @property
    def streams(self) -> dict[str, str]:
        """The MD5 of each of its pages, by name."""
        prefix = layout.STREAMS
        return {path.removeprefix(prefix): md5 for path, md5 in self.md5s.items() if path.startswith(prefix)}


class PageCopies:
    """Finds the bytes of a page among an issue's SIPs and set-aside folders."""

    def __init__(self, issue: IssueKey, review: Location, sips: Iterable[Location]) -> None:
        folders = [sip / layout.STREAMS.rstrip("/") for sip in sips]
        folders += [review / f"{name}/{issue}" for name in layout.SET_ASIDE]
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        for folder in folders:
            for entry in folder.walk():
                self._by_name[original_name(entry.name)].append(entry)

    def find(self, name: str, md5: str, size: int | None = None) -> Entry | None:
        """Return a file with this name, or a duplicate's, and these bytes."""
        candidates: Sequence[Entry] = self._by_name.get(original_name(name), ())
        return next(
            (entry for entry in candidates if size in (None, entry.size) and entry.has_md5(md5)),
            None,
        )
