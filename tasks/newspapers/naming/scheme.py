"""The naming scheme: how a publisher's path says which page a file is.

Whatever reads the FTP folder asks a scheme. Sorting then stores each page under its `sorted_name`, in the
standard form of `names.py`, so packaging and the later steps need no scheme.
"""

from abc import ABC, abstractmethod
from collections.abc import Container
from datetime import date

from tasks.newspapers.naming.names import PageName, dates_in, parse_page_name


class NamingScheme(ABC):
    """Reads paths below the FTP folder. A scheme travels to workers, so it must be picklable."""

    @abstractmethod
    def read(self, path: str) -> PageName | None:
        """Return the page's title code, section or edition, date, letters and number; None if misnamed."""

    @abstractmethod
    def sorted_name(self, path: str) -> str:
        """Return the file's name once sorted. `parse_page_name` must make of it what `read` does."""

    @abstractmethod
    def salvage(self, path: str, known_codes: Container[str]) -> tuple[date | None, str | None]:
        """Return the date and the title code that can still be told from a misnamed file's path."""

    def day_of(self, path: str) -> date | None:
        """Return the date in a path, whether or not the file is well named."""
        page = self.read(path)
        return page.day if page else self.salvage(path, ())[0]


class StandardScheme(NamingScheme):
    """Names like `DOMED1-20210305-001.pdf`, in any subfolder. Sorting keeps them as they are."""

    def read(self, path: str) -> PageName | None:
        return parse_page_name(path.rpartition("/")[2])

    def sorted_name(self, path: str) -> str:
        return path.rpartition("/")[2]

    def salvage(self, path: str, known_codes: Container[str]) -> tuple[date | None, str | None]:
        name = self.sorted_name(path)
        code = next((name[:length] for length in (4, 3) if name[:length] in known_codes), None)
        return next(iter(dates_in(name)), None), code


STANDARD_SCHEME = StandardScheme()
