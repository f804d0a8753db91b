"""Who decided and why, as the fields of a request."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from tasks.common.user import one_line

Who = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(one_line),
    Field(description="Who decided."),
]
Why = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=2000),
    AfterValidator(one_line),
    Field(description="Why. It is kept in the history."),
]
