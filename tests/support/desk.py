"""A visitor to a running desk, who sends forms as a browser would."""

import time

import httpx
from lxml import html


class Visitor(httpx.Client):
    def __init__(self, address, **options):
        super().__init__(base_url=address, timeout=120, follow_redirects=True, trust_env=False, **options)

    def page(self, path, status=200, **query):
        response = self.get(path, params=query or None)
        assert response.status_code == status, response.text
        return html.fromstring(response.text)

    def read(self, path, status=200, **query):
        return words(self.page(path, status, **query))

    def follow(self, page, text):
        [link, *_] = [link for link in page.iter("a") if text in (link.get("title") or words(link))]
        return self.get(link.get("href"))

    def submit(self, path, status=200, **fields):
        """Returns the words of the page that it leads to, once the work is done."""
        self.get("/components")
        form = {"token": self.cookies["stackroom_token"], "by": "Ana", "reason": "So it is"} | fields
        response = self.post(path, data=form)
        while "Working on it" in response.text:
            time.sleep(1)
            response = self.get(response.url)
        assert response.status_code == status, response.text
        return words(html.fromstring(response.text))


def words(element):
    return " ".join(element.text_content().split())
