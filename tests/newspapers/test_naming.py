"""The FTP folder is read only through the naming scheme."""

import re
from datetime import date

from flows.newspapers.inputs import Inputs
from tasks.newspapers.naming.names import PageName, compact
from tasks.newspapers.naming.scheme import NamingScheme
from tests.support.library import BUGLE, names, page, pages, pdf, sips


class FolderScheme(NamingScheme):
    """Paths like HBU/2021-03-05/Page 1.pdf."""

    def read(self, path):
        match = re.fullmatch(r"(\w{3})/([-\d]{10})/Page (\d+)\.pdf", path)
        return match and PageName(match[1], "ED1", date.fromisoformat(match[2]), "", int(match[3]))

    def sorted_name(self, path):
        if parts := self.read(path):
            return page(parts.number, parts.code + parts.section, compact(parts.day))
        return path.rpartition("/")[2]

    def salvage(self, path, known_codes):
        return None, None


def test_another_scheme_is_sorted_packaged_accounted_for_and_cleaned(library, monkeypatch):
    monkeypatch.setattr(Inputs, "scheme", FolderScheme())
    later = "HBU/2021-03-06/Page 1.pdf"
    library.deliver([first := "HBU/2021-03-05/Page 1.pdf", "HBU/2021-03-05/Page 2.pdf", later])
    library.run("--to=2021-03-05")
    [(path, sip)] = sips(library.ready).items()
    assert (path, sip.order, sip.streams[page(1)]) == (BUGLE, pages(1, 2), pdf(first))
    counts = library.do("reconcile").counts
    assert (counts["packaged"], counts["waiting"]) == (2, 1)
    library.do("clean-ftp", "--from=2021-03-05", "--to=2021-03-05", "--yes")
    assert names(library.ftp) == [later]
