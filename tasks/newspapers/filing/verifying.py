"""Checks a whole SIP against its mets.xml."""

from urllib.parse import unquote

from tasks.common.formats import safe_xml
from tasks.common.processes.batches import in_threads
from tasks.common.storage import Location
from tasks.common.storage.base import md5_of
from tasks.newspapers import layout
from tasks.newspapers.packaging.sip.mets import read_mets

_THREADS = 4
_HREF = "{http://www.w3.org/1999/xlink}href"


def damage_in(sip: Location) -> str:
    """Return the first thing found wrong, or "". Each listed stream must be there, with its listed MD5."""
    try:
        data = (sip / layout.METS).read_bytes()
        links = [one.get(_HREF, "") for one in safe_xml.parse(data).iter("{*}FLocat")]
    except FileNotFoundError:
        return f"there is no {layout.METS}"
    except safe_xml.BadXmlError:
        return f"{layout.METS} cannot be read"
    streams = {file.name: file for file in (sip / layout.STREAMS.rstrip("/")).walk()}
    md5s = read_mets(data)[1]
    # Another tool may have written a name with a per cent sign as it is.
    spelt = {unquote(name, errors="surrogateescape"): name for name in streams} | {
        name: name for name in streams
    }
    listed = [unquote(link.rpartition("/")[2], errors="surrogateescape") for link in links if link]

    def fault_of(name: str) -> str:
        if (found := spelt.get(name.rpartition("/")[2])) is None:
            return f"{name} is missing"
        if name not in md5s or streams[found].is_tagged(md5s[name]):
            return ""
        # Not Location.md5, which on S3 may go by the checksum that we stored beside the bytes.
        with streams[found].location.open() as file:
            return "" if md5_of(file) == md5s[name] else f"{name} has another MD5"

    return next(filter(None, in_threads(fault_of, [*dict.fromkeys([*md5s, *listed])], _THREADS)), "")
