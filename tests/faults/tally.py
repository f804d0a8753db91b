"""The faults that struck, by pipeline and kind.

Pytest's cache keeps it, so a long run can go on later.
"""

from collections import Counter

PIPELINES = "newspapers", "filing", "builder", "exports", "component", "preservation"
_KEY = "faults/tally"


class Tally:
    def __init__(self, cache):
        self._cache, self._cases = cache, cache.get(_KEY, {})

    def has_passed(self, case):
        return case in self._cases and self._cases[case]["passed"]

    def note(self, case, pipeline, kind, status, passed):
        self._cases[case] = {"pipeline": pipeline, "kind": kind, "status": status, "passed": passed}
        self._cache.set(_KEY, self._cases)

    def lines(self):
        cases = self._cases.values()
        counts = Counter((case["kind"], case["pipeline"]) for case in cases)
        yield _row("Fault", *PIPELINES, "All", "Got over it", "Recovered")
        yield "|---" * (len(PIPELINES) + 4) + "|"
        for kind in sorted({kind for kind, _ in counts}, key=str.lower):
            cells = (counts[kind, pipeline] or "" for pipeline in PIPELINES)
            yield _row(kind, *cells, *_totals([case for case in cases if case["kind"] == kind]))
        by_pipeline = Counter(case["pipeline"] for case in cases)
        yield _row("All", *(by_pipeline[one] for one in PIPELINES), *_totals(cases))


def _totals(cases):
    return len(cases), sum(case["status"] == 0 for case in cases), sum(case["passed"] for case in cases)


def _row(*cells):
    return f"| {' | '.join(map(str, cells))} |"
