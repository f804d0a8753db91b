"""Runs inside a watched command and its Dask workers: announces each step, and waits for leave to take it."""

import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Client

ADDRESS, FOLDER = "WATCHER_ADDRESS", "WATCHED_FOLDER"
_CHANGES = {"os.rename", "os.remove", "os.link", "os.rmdir"}


def _step_of(event, details, folder):
    """A verb and its subject, if this audit event is a step."""
    if event in _CHANGES:
        return "write", str(details[0])
    if event == "open" and isinstance(details[0], str) and "__pycache__" not in details[0]:
        if details[2] & os.O_CREAT:
            return "write", details[0]
        return ("read", details[0]) if details[0].startswith(folder) else None
    if event == "os.scandir" and str(details[0]).startswith(folder):
        return "list", str(details[0])
    if event == "http.client.send" and isinstance(details[1], bytes):
        method, _, rest = details[1][:500].decode("latin-1").partition(" ")
        if method in ("GET", "HEAD", "PUT", "POST", "DELETE"):
            url = f"http://{details[0].host}:{details[0].port}{rest.partition(' ')[0]}"
            return {"GET": "read", "HEAD": "list"}.get(method, "write"), url
    return ("call", "helper") if event == "socket.sendmsg" else None


def announce_steps(role):
    """Returns the function that announces one. It does nothing once the watcher has let go."""
    connection, turn, folder = Client(os.environ[ADDRESS]), threading.RLock(), os.environ[FOLDER]

    def announce(verb, subject):
        with turn, suppress(OSError, EOFError):
            connection.send_bytes(os.fsencode(f"{os.getpid()} {role} {verb} {subject}"))
            connection.recv_bytes()

    def hook(event, details):
        if step := _step_of(event, details, folder):
            announce(*step)

    sys.addaudithook(hook)
    return announce


def dask_setup(worker):
    with suppress(OSError):  # a worker that is restarted after the watcher has let go
        announce_steps("worker")
