"""Signing in with a password, and signing out."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from flows.desk.acting import Text, own_page
from flows.desk.desk import TheDesk
from flows.desk.guard import SESSION, SIGN_IN, SIGN_OUT, peer_of
from flows.desk.rendering import page, url

router = APIRouter()


@router.get(SIGN_IN)
def show_sign_in(request: Request, desk: TheDesk, back: str = "/", why: str = "") -> Response:
    """Show the form for signing in."""
    if request.state.user or not desk.settings.desk.passwords:
        return RedirectResponse(own_page(back), 303)
    return page(request, "sign_in.html", back=own_page(back), why=why, name="", refusal="")


@router.post(SIGN_IN)
def sign_in(
    request: Request,
    desk: TheDesk,
    name: Text = "",
    password: Annotated[str, Form()] = "",
    back: Text = "/",
) -> Response:
    """Check a name and password, and start a session."""
    try:
        if (user := desk.sessions.check_password(name, password, peer_of(request))) is None:
            raise HTTPException(403, "That name or password is wrong.")
    except HTTPException as refusal:
        values = {"back": own_page(back), "why": "", "name": name, "refusal": refusal.detail}
        return page(request, "sign_in.html", refusal.status_code, **values)
    desk.sessions.end(request.cookies.get(SESSION, ""))
    response = RedirectResponse(own_page(back), 303)
    # The desk speaks plain HTTP, so only the browser can say that there is TLS in front of it.
    has_tls = request.headers.get("origin", "").startswith("https://")
    response.set_cookie(SESSION, desk.sessions.start(user), httponly=True, samesite="lax", secure=has_tls)
    return response


@router.post(SIGN_OUT)
def sign_out(request: Request, desk: TheDesk) -> Response:
    """End the session."""
    desk.sessions.end(request.cookies.get(SESSION, ""))
    # The next person at this browser must not find pages or pictures in its cache.
    response = RedirectResponse(url(SIGN_IN, why="signed-out"), 303, {"Clear-Site-Data": '"cache"'})
    response.delete_cookie(SESSION, httponly=True, samesite="lax")
    return response
