"""The desk, for one publisher at a time."""

import pytest

from tests.support.commands import stackroom
from tests.support.deliveries import two_publishers
from tests.support.desk import words

pytestmark = pytest.mark.slow


def test_the_desk_is_filtered_by_publisher_and_writes_its_claims(visit):
    two_publishers()
    stackroom("newspapers", "run")
    desk = visit()
    assert "2 issues: missing pages" in words(today := desk.page("/"))
    assert "bugle/" not in desk.follow(today, "coast_news").text
    listed = desk.follow(own := desk.page("/newspapers", publisher="coast_news"), "missing pages").text
    for text in (listed, desk.follow(own, "All its issues").text):
        assert ("coast_news/20210306/VCN" in text, "bugle/" in text) == (True, False)
    period = {"publisher": "coast_news", "from": "2021-03-01", "to": "2021-03-06"}
    claims = desk.page("/newspapers/claims", **period)
    for text in (words(claims), desk.follow(claims, "as CSV").text, desk.follow(claims, "as text").text):
        assert ("Page 1 is missing" in text, "HBU" in text) == (True, False)
    desk.page("/newspapers/claims", 400, **period | {"to": "soon"})
    desk.page("/newspapers", 404, publisher="<b>")
    desk.submit("/decide", id="coast_news/20210306/VCN", answer="accept-gap")
    assert "missing pages" not in desk.read("/newspapers", publisher="coast_news")
