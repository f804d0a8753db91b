"""Who may ask the desk, under what name, and from which page."""

import secrets
import socket
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from cachetools import TTLCache
from fastapi import HTTPException, Request, Response
from fastapi.responses import PlainTextResponse

from tasks.common.errors import UsageError
from tasks.common.settings.desk import DeskSettings

TOKEN = "stackroom_token"
HEALTH = "/health"
LARGEST_FORM = 1 << 20
MOST_WRONG_PASSWORDS, _LOCKED_OUT_SECONDS = 10, 60
_POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'"
_NO_FRAMES = "frame-ancestors 'none'"


def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _host_name(authority: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{authority.rpartition('://')[2]}").hostname or "").rstrip(".")
    return ""


def _plain(user: str) -> str:
    """As the settings spell their keys."""
    return user.strip().lower().replace("-", "_")


class Guard:
    def __init__(self, settings: DeskSettings, address: str) -> None:
        """`address` is the one that the desk listens on."""
        self._settings, self._is_private = settings, ip_address(address).is_loopback
        if settings.user_header and not settings.proxies:
            raise UsageError(
                "With desk.user_header alone, anyone could send that header.",
                "Set desk.proxies to the addresses of the proxy.",
            )
        if not (self._is_private or settings.passwords or settings.user_header):
            raise UsageError(
                f"On {address} other machines could reach the desk, and it has no way to tell who they are.",
                "Set desk.passwords, or desk.user_header and desk.proxies; or leave out --host.",
            )
        self._names = set(map(_host_name, settings.names))
        self._own_names = {"localhost", settings.host.lower(), socket.gethostname().lower()}
        self._passwords = {_plain(user): word.get_secret_value() for user, word in settings.passwords.items()}
        self._wrong: TTLCache[tuple[str, str], int] = TTLCache(10_000, _LOCKED_OUT_SECONDS)

    async def __call__(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        request.state.token = request.cookies.get(TOKEN) or secrets.token_urlsafe(32)
        try:
            # A probe has no password, and asks by an address that we may not know.
            if request.scope["path"] != HEALTH:
                self._check_host(request)
                request.state.user = self._user(request)
                self._check_origin(request)
        except HTTPException as refusal:
            return PlainTextResponse(refusal.detail, refusal.status_code, refusal.headers)
        response = await answer(request)
        if not request.cookies.get(TOKEN):
            response.set_cookie(TOKEN, request.state.token, httponly=True, samesite="lax")
        # A browser's PDF viewer does not start under the full policy.
        is_pdf = response.headers.get("content-type") == "application/pdf"
        response.headers["Content-Security-Policy"] = _NO_FRAMES if is_pdf else f"{_POLICY}; {_NO_FRAMES}"
        response.headers.update({"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"})
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    def _check_host(self, request: Request) -> None:
        """Another site can point its own name at this machine, but cannot make a browser send ours."""
        name = _host_name(request.headers.get("host", ""))
        address = _address(name)
        if not (
            name in self._names | self._own_names
            or (address and (address.is_loopback or not self._is_private))
        ):
            raise HTTPException(400, "The desk does not answer to that name. Add it to desk.names.")

    def _user(self, request: Request) -> str | None:
        settings, peer = self._settings, request.client.host if request.client else ""
        address = _address(peer)
        if settings.user_header and address and any(address in ip_network(one) for one in settings.proxies):
            named = request.headers.getlist(settings.user_header)
            if len(named) == 1 and named[0].strip():
                return named[0].encode("latin-1").decode(errors="replace").strip()
        if self._passwords:
            return self._signed_in(request.headers.get("authorization", ""), peer)
        if settings.user_header:
            raise HTTPException(403, "Open the desk through its proxy, which says who you are.")
        return None

    def _signed_in(self, authorization: str, peer: str) -> str:
        scheme, _, coded = authorization.partition(" ")
        with suppress(ValueError):
            user, _, given = b64decode(coded).decode().partition(":")
            if scheme.lower() == "basic":
                user = _plain(user)
                tries = peer, user if user in self._passwords else ""
                if self._wrong.get(tries, 0) >= MOST_WRONG_PASSWORDS:
                    wait = {"Retry-After": str(_LOCKED_OUT_SECONDS)}
                    raise HTTPException(429, "Too many wrong passwords. Wait a minute.", wait)
                if secrets.compare_digest(given.encode(), self._passwords.get(user, "").encode()) and given:
                    return user
                self._wrong[tries] = self._wrong.get(tries, 0) + 1
        challenge = {"WWW-Authenticate": 'Basic realm="stackroom desk", charset="UTF-8"'}
        raise HTTPException(401, "Sign in with your name and password.", challenge)

    def _check_origin(self, request: Request) -> None:
        """Cookies are shared with every other port of a host, so the token alone is not enough."""
        if request.method in ("GET", "HEAD"):
            return
        origin = request.headers.get("origin")
        if (
            origin
            and origin.partition("://")[2] != request.headers["host"]
            and _host_name(origin) not in self._names
        ):
            raise HTTPException(403, "That form came from another site.")
        length = request.headers.get("content-length", "0")
        if "transfer-encoding" in request.headers or not length.isdecimal() or int(length) > LARGEST_FORM:
            raise HTTPException(413, "That form is too large.")


async def check_token(request: Request) -> None:
    if request.method == "POST":
        given, expected = (await request.form()).get("token"), request.cookies.get(TOKEN)
        if not (
            expected and isinstance(given, str) and secrets.compare_digest(given.encode(), expected.encode())
        ):
            raise HTTPException(403, "That form is out of date, or cookies are off. Reload its page.")
