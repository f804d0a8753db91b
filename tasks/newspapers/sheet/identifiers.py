"""Whether an MMSID and an access policy's id can be right."""

import re

# In Alma: 99 for a bibliographic record, a serial number, and four digits for the institution.
_MMSID = re.compile("99[0-9]{6,17}")
# Long enough not to be "TBC", "n/a" or "unknown".
_OTHER_ID = re.compile(r"(?!UNKNOWN)(?=.*[A-Za-z])\S{8,}", re.IGNORECASE)
# Rosetta numbers an institution's policies, and names its own like AR_EVERYONE.
_POLICY = re.compile("[1-9][0-9]*|AR_[A-Z0-9_]+")


def doubts(mmsid: str, access: str, mmsid_may_be_text: bool = False) -> list[str]:
    """Return what is wrong with an MMSID and an access policy, each worded to follow "has"."""
    return [*filter(None, (mmsid_doubt(mmsid, mmsid_may_be_text), access_doubt(access)))]


def mmsid_doubt(mmsid: str, may_be_text: bool = False) -> str | None:
    """Return why an MMSID cannot be right, or None."""
    if _MMSID.fullmatch(mmsid) or (may_be_text and _OTHER_ID.fullmatch(mmsid)):
        return None
    return f"the MMSID {mmsid:.80}, which is not 8 to 19 digits that start with 99" if mmsid else "no MMSID"


def access_doubt(access: str) -> str | None:
    """Return why an access policy's id cannot be right, or None."""
    if _POLICY.fullmatch(access):
        return None
    wrong = f"the access policy {access:.80}, which is not an id such as 200 or AR_EVERYONE"
    return wrong if access else "no access policy"
