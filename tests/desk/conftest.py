from contextlib import ExitStack

import pytest

from flows.desk import acting
from flows.desk.server import serving
from flows.pipelines import load_settings
from tests.support.desk import Visitor


@pytest.fixture
def visit(monkeypatch):
    """Starts a desk with the settings as they then are."""
    # A form's status code tells its result only if the desk has waited for that, however slow the machine.
    monkeypatch.setattr(acting, "PATIENCE_SECONDS", 110)
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            Visitor(stack.enter_context(serving(load_settings(), port=0)), **options)
        )
