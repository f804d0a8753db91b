"""Both of the schema checks that a mets.xml must pass."""

from functools import cache

import xmlschema
from lxml import etree

from tests.support import SHARED

_ROSETTA = b"http://www.exlibrisgroup.com/xsd/dps/rosettaMets"


@cache
def _schemas():
    folder = SHARED / "newspapers/schemas"
    rosetta = xmlschema.XMLSchema11(str(folder / "mets_rosetta.xsd"), allow="local")
    return etree.XMLSchema(file=str(folder / "mets.xsd")), rosetta


def assert_valid_mets(sip):
    mets, rosetta = _schemas()
    mets.assertValid(sip.mets)
    rosetta.validate(etree.tostring(sip.mets).replace(b"http://www.loc.gov/METS/", _ROSETTA).decode())
