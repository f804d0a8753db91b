"""What the daily work costs on S3, and that saving requests gives up no check."""

from collections import Counter

import pytest

from tasks.common.processes.batches import in_threads
from tests.support.library import Library, contents, names, page, pdf, sips


def deliver(library, days, count):
    names = [page(number, day=f"202103{day:02}") for day in days for number in range(1, count + 1)]
    in_threads(library.deliver, names, 8)


def cost(traffic, library, *command):
    traffic.clear()
    library.do(*command)
    return len(traffic.requests)


@pytest.mark.parametrize("flags", [[], ["--move"]], ids=["copy", "move"])
def test_a_page_costs_two_copies_and_one_reading_and_then_one_copy(s3, traffic, flags):
    deliver(library := Library(s3), [1], 12)
    library.run(*flags)
    assert Counter(kind for kind, path in traffic.requests if ".pdf" in path) == {"COPY": 24, "GET": 12}
    staged = [path for kind, path in traffic.requests if kind in ("PUT", "COPY") and ".staging" in path]
    assert (
        len([path for path in staged if "/locks/" not in path]) == 3
    )  # notes of the run and the SIP, and mets.xml
    library.ingest()
    cost(traffic, library, "file", *flags)
    assert Counter(kind for kind, path in traffic.requests if ".pdf" in path) == {"COPY": 12}
    assert sum(name.endswith(".pdf") for name in names(library.filed)) == 12
    assert bool(names(library.ftp) + names(library.ready)) != bool(flags)


def test_ten_times_the_history_costs_little_more(s3, traffic):
    library, costs = Library(s3), []
    for earlier, today in (([1], 2), (range(3, 11), 11)):
        deliver(library, earlier, 2)
        library.run()
        library.ingest()
        library.do("file")
        deliver(library, [today], 2)
        costs.append([cost(traffic, library, command) for command in ("run", "file")])
    assert [late / early <= 1.3 for early, late in zip(*costs, strict=True)] == [True, True]


def test_shared_listings_miss_no_change(s3):
    deliver(library := Library(s3), range(1, 6), 2)
    library.run()
    assert library.run().counts["sips_unchanged"] == 5
    folders = [sip.folder for _, sip in sorted(sips(library.ready).items())]
    (library.sorted / f"20210301/HBU/{page(2, day='20210301')}").write_bytes(pdf("corrected"))
    (folders[1] / "ready-for-ingestion-FOLDER-COMPLETED").delete()
    folders[2].delete_tree()
    result = library.do("package")
    assert result.counts["sips_made_for_review"] == result.counts["sips_made_ready"] == 1
    assert "NO_LONGER_IN_READY" in [finding["code"] for finding in result.summary["findings"]]


def test_a_filed_copy_that_has_changed_is_noticed(s3):
    deliver(library := Library(s3), [1, 2], 2)
    library.run()
    library.ingest()
    library.do("file")
    [damaged, *_] = (name for name in contents(library.filed) if name.endswith(".pdf"))
    (library.filed / damaged).write_bytes(b"other")
    assert library.do("file", status=1).counts["already_there"] == 1
