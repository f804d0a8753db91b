"""A visitor to a running desk, who sends forms as a browser would."""

import time

import httpx
from lxml import html

from flows.desk.server import routers

FORMS = sorted(route.path for router in routers() for route in router.routes if route.methods - {"GET"})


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
        """Returns the words of the page that it leads to, once the work is done.

        Unless `shown` is given, the visitor has just looked at what the form is about.
        """
        self.get("/components")
        form = {"token": self.cookies["stackroom_token"], "by": "Ana", "reason": "So it is"} | fields
        if "shown" not in form:
            form["shown"] = self._shown_now(path, form)
        response = self.post(path, data=form)
        while "Working on it" in response.text:
            time.sleep(1)
            response = self.get(response.url)
        assert response.status_code == status, response.text
        self.result = html.fromstring(response.text)
        return words(self.result)

    def _shown_now(self, path, form):
        if "id" not in form:
            return digests(self.page("/builder" if path.startswith("/builder") else "/items"))
        ids = [form["id"]] if isinstance(form["id"], str) else form["id"]
        return " ".join(digests(self.page("/item", id=item)) for item in ids)

    def sign_in(self, name, password, **fields):
        self.get("/sign-in")
        form = {"token": self.cookies["stackroom_token"], "name": name, "password": password}
        return self.post("/sign-in", data=form | fields)


def digests(page):
    """What the forms of a page say that it showed."""
    return " ".join(page.xpath("//input[@name='shown']/@value"))


def words(element):
    return " ".join(element.text_content().split())
