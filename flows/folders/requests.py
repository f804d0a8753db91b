"""The parameters of the flows over known folders."""

from typing import Any

from pydantic import Field, create_model

from flows.pipelines import folder_flags
from flows.runtime.request import Request

_FIELDS: dict[str, Any] = {
    flag: (str | None, Field(default=None, description=text)) for flag, text in folder_flags().items()
}
_FolderFlags = create_model("FolderFlags", __base__=Request, **_FIELDS)


class FoldersRequest(_FolderFlags):
    """The pipelines' folder flags. With none, it is for those of the settings and all the ledger knows."""


class AdoptRequest(FoldersRequest):
    """Which folders to adopt."""

    roles: list[str] = Field(min_length=1)
    """The roles whose folders are to be the known ones from now on."""
