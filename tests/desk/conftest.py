from contextlib import ExitStack

import pytest

from flows.desk.server import serving
from tasks.common.settings import load_settings
from tests.support.desk import Visitor


@pytest.fixture
def visit():
    """Starts a desk with the settings as they then are."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            Visitor(stack.enter_context(serving(load_settings(), port=0)), **options)
        )
