"""Small exports of Kitodo and Goobi."""

import json

from tasks.builder.catalogue.volume import Volume
from tasks.builder.identifiers import key_of
from tasks.builder.web.published import PublishedItem

SPACES = (
    'xmlns:mets="http://www.loc.gov/METS/" xmlns:mods="http://www.loc.gov/mods/v3"'
    ' xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:dv="http://dfg-viewer.de/"'
)
CHAPTERS = """
<mets:div ID="L1" TYPE="binding"/>
<mets:div ID="L2" TYPE="chapter" LABEL="Erster Theil">
  <mets:div ID="L3" TYPE="chapter" DMDID="CHAPTER"/><mets:div ID="L4" TYPE="chapter" LABEL="Von Bäumen"/>
</mets:div>
<mets:div ID="L5" TYPE="chapter" LABEL="Anhang"/>"""
LINKS = {"L1": [1], "L3": [1, 2], "L4": [2], "L5": [3]}
CONTENTS = [
    ("Erster Theil", (1, 2), [("Vorbericht", (1, 2), []), ("Von Bäumen", (2,), [])]),
    ("Anhang", (3,), []),
]


def section(identifier, mods):
    wrapped = f"<mets:xmlData><mods:mods>{mods}</mods:mods></mets:xmlData>"
    return f'<mets:dmdSec ID="{identifier}"><mets:mdWrap MDTYPE="MODS">{wrapped}</mets:mdWrap></mets:dmdSec>'


def titled(title):
    return f"<mods:titleInfo><mods:title>{title}</mods:title></mods:titleInfo>" if title else ""


def record(number, source="gbv-ppn"):
    identifier = f'<mods:recordIdentifier source="{source}">{number}</mods:recordIdentifier>'
    return f"<mods:recordInfo>{identifier}</mods:recordInfo>"


def urn(number):
    return f'<mods:identifier type="urn">urn:nbn:de:0-{number}</mods:identifier>'


def export(
    groups={"DEFAULT": "DEFAULT/{}.jpg"},  # noqa: B006
    *,
    mods=record("PPN1"),  # noqa: B008
    title="Waldbäume",
    labels=(" - ", "xi", "uncounted"),
    chapters=CHAPTERS,
    links=LINKS,
    above="{}",
    kind="monograph",
    rights="<dv:license>pdm</dv:license>",
    root="",
    header="",
):
    """A METS whose pages are listed backwards, and whose first dmdSec is a chapter's.

    `groups` has the address of page {} in each file group, and `above` the divs around the work's own.
    """
    numbers = range(1, len(labels) + 1)
    files = "".join(
        f'<mets:fileGrp USE="{use}">'
        + "".join(
            f'<mets:file ID="{use}{n}"><mets:FLocat LOCTYPE="URL" xlink:href="{href.format(n)}"/></mets:file>'
            for n in numbers
        )
        + "</mets:fileGrp>"
        for use, href in groups.items()
    )
    pages = "".join(
        f'<mets:div ID="P{n}" TYPE="page" ORDER="{n}" ORDERLABEL="{labels[n - 1]}">'
        + "".join(f'<mets:fptr FILEID="{use}{n}"/>' for use in groups)
        + "</mets:div>"
        for n in reversed(numbers)
    )
    joined = "".join(
        f'<mets:smLink xlink:from="{start}" xlink:to="P{n}"/>'
        for start, ends in ({"L0": [0]} | links).items()
        for n in ends
    )
    work = f'<mets:div ID="L0" TYPE="{kind}" DMDID="WORK" ADMID="AMD">{chapters}</mets:div>'
    return f"""<?xml version="1.0" encoding="UTF-8"?><!-- Made by <a> program -->
<mets:mets {SPACES} {root}><mets:metsHdr {header}/>
{section("CHAPTER", titled("Vorbericht"))}{section("WORK", titled(title) + mods)}
<mets:amdSec ID="AMD"><mets:rightsMD ID="RIGHTS"><mets:mdWrap MDTYPE="OTHER" OTHERMDTYPE="DVRIGHTS">
<mets:xmlData><dv:rights><dv:owner>Stadtbibliothek</dv:owner>
<dv:ownerLogo>https://elsewhere.invalid/logo.gif</dv:ownerLogo>{rights}</dv:rights></mets:xmlData>
</mets:mdWrap></mets:rightsMD></mets:amdSec>
<mets:fileSec>{files}</mets:fileSec>
<mets:structMap TYPE="LOGICAL">{above.format(work)}</mets:structMap>
<mets:structMap TYPE="PHYSICAL"><mets:div ID="P0" TYPE="physSequence">{pages}</mets:div></mets:structMap>
<mets:structLink>{joined}</mets:structLink></mets:mets>""".encode()


def anchor(title, mods=""):
    return f"""<mets:mets {SPACES}>{section("WHOLE", titled(title) + mods)}
<mets:structMap TYPE="LOGICAL"><mets:div ID="A" TYPE="multivolume_work" DMDID="WHOLE"><mets:div TYPE="volume">
<mets:mptr LOCTYPE="URL" xlink:href="https://elsewhere.invalid/1.xml"/></mets:div></mets:div></mets:structMap>
</mets:mets>""".encode()


def alto(words):
    strings = "".join(
        f'<String CONTENT="{word}" HPOS="1" VPOS="1" WIDTH="9" HEIGHT="9"/>' for word in words.split()
    )
    layout = f'<Page WIDTH="200" HEIGHT="300"><TextBlock><TextLine>{strings}</TextLine></TextBlock></Page>'
    return f'<alto xmlns="http://www.loc.gov/standards/alto/ns-v2#"><Layout>{layout}</Layout></alto>'.encode()


def published(builder, item):
    return PublishedItem(Volume(item, loads=10**6), builder.folder(item))


def contents_of(chapters):
    return [(one.label, one.pages, contents_of(one.parts)) for one in chapters]


def manifest(builder, item):
    return json.loads((builder.web / key_of(item).folder / "iiif-manifest.json").read_bytes())
