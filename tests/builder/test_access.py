"""An item whose metadata closes it is not published, and one whose metadata opens it is."""

import re
from datetime import date

import pytest

from tasks.builder.catalogue.schema import volumes
from tasks.builder.mets.access import stated_access
from tasks.builder.mets.document import Mets
from tasks.builder.mets.restrictions import restrictions
from tasks.builder.xml_files import parse_xml
from tasks.items.ledger import open_ledger
from tests.support.builder import ONE, codes, mets_with
from tests.support.commands import stackroom

CLOSED = '<accessCondition type="restriction on access">Closed until 2099</accessCondition>'
EMBARGO = "<embargoEnd>2099-01-01</embargoEnd>"


def on_access(wording):
    return f'<accessCondition type="restrictionOnAccess">{wording}</accessCondition>'


def on_use(wording):
    return f'<accessCondition type="use and reproduction">{wording}</accessCondition>'


def dim(element, qualifier, value):
    return f'<dim><field mdschema="dc" element="{element}" qualifier="{qualifier}">{value}</field></dim>'


def premis(act, more):
    return f"<rightsStatement><rightsGranted><act>{act}</act>{more}</rightsGranted></rightsStatement>"


def read(xml):
    return Mets(parse_xml(mets_with(xml)))


@pytest.mark.parametrize(
    "xml",
    [
        *map(
            on_access, ["Open access", "No restrictions.", "Collection is open for research.", "Unrestricted"]
        ),
        *map(on_access, ["There are no restrictions on access to this item.", "Frei zugänglich", "None", ""]),
        '<accessCondition type="use and reproduction">Ask before reuse.</accessCondition>',
        "<accessCondition>In the public domain.</accessCondition>",
        "<accessRights>info:eu-repo/semantics/openAccess</accessRights>",
        premis("Disseminate", "<restriction>Allow</restriction>"),
        premis("Modify", "<restriction>Disallow</restriction>"),
        dim("rights", "accessRights", "openAccess"),
        dim("rights", "holder", "The Library"),
        dim("embargo", "terms", "2011-01-01"),
        '<note type="restriction">No restrictions.</note>',
        '<note type="accession number">2019.4</note><note>The mill closed in May.</note>',
        on_use("Copyright was held by the Harbour Press, which closed in 1931. Public domain."),
        on_use("Use is restricted to private study, scholarship or research."),
        on_use("Do not publish without permission of the Library."),
        on_use("May not be reproduced or posted online without the written consent of the owner."),
        on_use("Available for educational use only. Permission is required to publish."),
        on_use("No permission is required to view or copy this item."),
        on_use("In copyright until 70 years after the death of the author."),
        on_use("No login required. Available to students, staff and the public."),
        '<DISS_submission embargo_code="0"/><fileGrp USE="unrestricted"><file/></fileGrp>',
        on_use("Uses include, but are not limited to, teaching by faculty."),
    ],
)
def test_wording_that_plainly_means_open_holds_nothing(xml):
    assert restrictions(read(xml)) == []


@pytest.mark.parametrize(
    "xml",
    [
        *map(on_access, ["Closed", "Not open to the public", "Open except for box 3", "Open from 2099"]),
        *map(on_access, ["Ask the archivist", "Open to staff", "Nur im Lesesaal", "非公開", "Open 非公開"]),
        '<accessCondition type="Restriction On Access">Reading room only</accessCondition>',
        "<accessCondition>Confidential: do not publish.</accessCondition>",
        "<accessRights>info:eu-repo/semantics/closedAccess</accessRights>",
        '<datafield tag="506" ind1="1"><subfield code="a">See the donor file.</subfield></datafield>',
        premis("Disseminate", "<restriction>Disallow</restriction>"),
        premis("publish", "<restriction>Conditional</restriction>"),
        dim("rights", "accessRights", "closedAccess"),
        dim("rights", "accessRights", "Ask the archivist"),
        dim("embargo", "terms", "forever"),
        '<note type="restriction">Closed until 2050</note>',
        '<note displayLabel="Access restrictions">By appointment</note>',
        "<note>Closed until 2050 at the request of the donor.</note>",
        "<available>Embargoed indefinitely</available>",
        on_use("Not to be made available online until the death of the donor."),
        on_use("Contains protected health information; may not be posted online."),
        on_use("May not be posted on the Internet."),
        on_use("Available to University faculty, staff and students only."),
        on_use("Available only to members of the Society."),
        on_use("Donor permission is required to view this item."),
        on_use("Researchers must obtain written permission from the family before viewing."),
        on_use("May not be viewed without permission."),
        on_use("Use is restricted to research staff."),
        on_use("This file was closed in 2019."),
        on_use("Do not publish. Do not copy without permission."),
        on_use("Confidential, do not publish without permission."),
        *map(on_use, ["U of I Only", "Login required", "Dark archive", "For initiated men only."]),
        *map(on_use, ["The author asks that it be withheld.", "Has student records protected by FERPA."]),
        on_use("Available to current University of Florida students, faculty and staff."),
        on_use("Viewable in the Special Collections reading room."),
        "<rightsSummary>Restricted: staff only</rightsSummary>",
        '<DISS_submission embargo_code="2"/>',
        '<rightsMD><mdRef xmlns:x="http://www.w3.org/1999/xlink" x:href="rights.xml"/></rightsMD>',
        "<rightsMD><mdWrap><binData>PHJpZ2h0cy8+</binData></mdWrap></rightsMD>",
        '<fileGrp USE="restricted"><file/></fileGrp>',
    ],
)
def test_other_wording_waits_for_a_person(xml):
    assert len(restrictions(read(xml))) == 1


@pytest.mark.parametrize(
    ("xml", "until"),
    [
        (EMBARGO, "2099-01-01"),
        ("<EmbargoEnd>1 March 2099</EmbargoEnd>", "2099-03-01"),
        ("<embargoEnd>2001-01-01</embargoEnd>", ""),
        (dim("embargo", "liftdate", "2035-01-01"), "2035-01-01"),
        (dim("embargo", "liftdate", "2011-06"), ""),
        (dim("embargo", "terms", "2035-02-03"), "2035-02-03"),
        (dim("date", "available", "2035-01-01T10:00:00Z"), "2035-01-01"),
        (dim("date", "issued", "2035-01-01"), ""),
        ('<dateOther type="embargo">2040-01-01</dateOther>', "2040-01-01"),
        ('<date dateType="Available">2040</date>', "2040-01-01"),
        ('<free_to_read start_date="2040-01-01"/>', "2040-01-01"),
        ("<DISS_delayed_release>2040-01-01 00:00:00</DISS_delayed_release>", "2040-01-01"),
        ("<date>info:eu-repo/date/embargoEnd/2099-05-06</date>", "2099-05-06"),
        (
            premis("Disseminate", "<termOfRestriction><endDate>2098-12-31</endDate></termOfRestriction>"),
            "2099-01-01",
        ),
    ],
)
def test_an_embargo_needs_only_its_date(xml, until):
    assert stated_access(read(xml), date(2021, 3, 5)).embargo_until == until


@pytest.mark.parametrize(
    ("until", "spellings"),
    [
        ("2035-01-01", ["2035", "start=2035-01-01;", "name=Open; start=2035; end=2040;", "2035/2040"]),
        (
            "2035-06-01",
            ["2035-06", "06/2035", "2035/06", "June 2035", "2035-06-01/", "2035/06/01", "20350601"],
        ),
        ("2035-06-01", ["2035-06/..", "after 31 May 2035", "Available from 1 June 2035"]),
        ("2035-05-03", ["03/05/2035"]),
        ("2035-09-30", ["Summer 2035"]),
        ("2035-12-31", ["Fall 2035", "Sommer 2035", "2035年"]),
        ("2036-01-01", ["after 2035"]),
        ("", ["2021", "2021-03", "06/2011", "Spring 2011", "after 2011", "01/02/2021", "n.d.", "0000"]),
        ("", ["2011/2035", "2011-2035", "start=2011-01-01; end=2035-01-01;", "end=2035;"]),
    ],
)
def test_an_item_that_is_not_yet_available_is_under_an_embargo(until, spellings):
    stated = {
        one: stated_access(read(f"<available>{one}</available>"), date(2021, 3, 5)) for one in spellings
    }
    assert {one: access.embargo_until for one, access in stated.items()} == dict.fromkeys(spellings, until)


def test_a_restriction_is_accepted_for_its_wording_alone(builder):
    assert codes(builder.load_with(CLOSED)) == ["RESTRICTED"]
    assert "Closed until 2099" in builder.show()["holds"][0]["message"]
    assert [one["id"] for one in builder.run("list", "--withheld").summary] == [ONE]
    assert "is not online" in builder.run("set", ONE, "--visibility=public").summary["notes"][-1]
    builder.load_with("", status="METADATA_UPDATE")
    assert builder.mentions(ONE) == []

    builder.run("set", ONE, "--accept=restricted")
    assert codes(builder.load_with(CLOSED, status="METADATA_UPDATE")) == []
    assert builder.show()["online"]
    result = builder.load_with(on_access("Sealed by the court"), status="METADATA_UPDATE")
    assert (codes(result), builder.mentions(ONE)) == (["RESTRICTED", "TAKEN_OFF_THE_WEB"], [])


def test_an_embargo_lifts_on_its_date(builder, monkeypatch):
    assert codes(builder.load_with(EMBARGO)) == ["EMBARGOED"]
    assert "2099-01-01" in stackroom("builder", "show", ONE, "--library", builder.root).out
    for today, is_online in ((date(2098, 12, 31), False), (date(2099, 1, 1), True)):
        monkeypatch.setattr("flows.builder.site.library_today", lambda run, today=today: today)
        builder.poll()
        assert (builder.show()["online"], bool(builder.mentions(ONE))) == (is_online, is_online)
    assert ("embargo_lifted", "success") in builder.history()


def test_staff_set_and_lift_an_embargo(builder):
    builder.load()
    builder.run("set", ONE, "--embargo=3 May 2099")
    assert (builder.show()["embargo_until"], builder.mentions(ONE)) == ("2099-05-03", [])
    assert "more than one day" in builder.run("set", ONE, "--embargo=3/5/2099", status=2).summary["message"]
    assert "already be over" in builder.run("set", ONE, "--embargo=2003-01-01", status=2).summary["message"]
    builder.run("set", ONE, "--embargo=none")
    assert builder.show()["online"]


@pytest.mark.parametrize(
    ("xml", "access"),
    [
        ("<VisibilityRestrictions>-1</VisibilityRestrictions>", "private"),
        ("<accessCode>campus</accessCode>", "restricted"),
        ("<accessCode>private</accessCode>", "dark"),
        (EMBARGO, "embargoed"),
    ],
)
def test_an_update_can_take_access_away_but_not_give_it(builder, xml, access):
    builder.load()
    for update in (xml, ""):
        builder.load_with(update, status="METADATA_UPDATE")
        assert (builder.show()["access"], builder.mentions(ONE)) == (access, [])


def test_solr_gets_the_text_of_a_restricted_item_only_if_asked(builder, cores):
    builder.configure(**cores)
    builder.load(files={"notes.txt": b"schooner"}, title="Harbour", visibility=1)
    assert [len(builder.run("search", word, "--restricted").summary) for word in ("harbour", "schooner")] == [
        1,
        0,
    ]
    builder.configure(solr_restricted_text=True)
    builder.poll()
    assert len(builder.run("search", "schooner", "--restricted").summary) == 1


def test_an_item_on_hold_does_not_go_online_until_it_is_released(builder):
    builder.load_with(CLOSED)
    stackroom("items", "hold", f"library/{ONE}")
    assert "on hold" in builder.run("set", ONE, "--accept=RESTRICTED").summary["notes"][-1]
    builder.poll()
    assert builder.mentions(ONE) == []
    stackroom("items", "release", f"library/{ONE}")
    builder.poll()
    assert builder.show()["online"]


@pytest.mark.parametrize(
    ("is_held", "statements"),
    [
        (True, ["Nur im Lesesaal einsehbar.", "Darf nicht online gestellt werden.", "Nur für Mitarbeiter."]),
        (True, ["Accès réservé aux chercheurs.", "Ne pas mettre en ligne.", "Document non communicable."]),
        (True, ["Acceso restringido.", "No se puede publicar en internet.", "Acesso restrito à família."]),
        (True, ["Consultabile solo in sede.", "Alleen toegankelijk voor medewerkers.", "Sekretessbelagd."]),
        (True, ["Dostęp ograniczony.", "Begränsad åtkomst.", "Pouze ve studovně.", "Salassa pidettävä."]),
        (True, ["Только для сотрудников", "© Архив. Доступ ограничен", "非公開", "Μόνο προσωπικό"]),
        (False, ["Alle Rechte vorbehalten.", "Gemeinfrei, Schutzfrist abgelaufen.", "Stadtarchiv Köln"]),
        (False, ["Nutzung nur für private Zwecke.", "Keine Zugangsbeschränkung.", "Domaine public"]),
        (False, ["Accès libre, tous droits réservés.", "Reproduction interdite sans autorisation."]),
        (False, ["Acceso abierto, todos los derechos reservados", "Tutti i diritti riservati."]),
        (False, ["Права защищены.", "© 国立国会図書館", "Non-commercial use online is allowed."]),
    ],
)
def test_a_statement_on_use_is_understood_in_other_languages(is_held, statements):
    assert [one for one in statements if bool(restrictions(read(on_use(one)))) != is_held] == []


def test_an_unscreened_item_does_not_stay_online_because_it_is_on_hold(builder):
    builder.load()
    inventory = builder.folder() / "sobek_files/inventory.json"
    inventory.write_bytes(inventory.read_bytes().replace(b'"screened": 1', b'"screened": 0'))
    with open_ledger() as ledger, ledger.database.writing() as transaction:
        transaction.execute(volumes.update().values(screened=0))
    stackroom("items", "hold", f"library/{ONE}")
    builder.deliver(status="PARTIAL")
    assert (codes(builder.poll()), builder.mentions(ONE)) == (["ON_HOLD", "TAKEN_OFF_THE_WEB"], [])
    assert codes(builder.poll()) == ["ON_HOLD"]
    stackroom("items", "release", f"library/{ONE}")
    builder.poll()
    assert builder.show()["online"]


def test_what_mods_keeps_for_staff_is_not_shown(builder):
    xml = '<note type="private">Hush</note><abstract shareable="no">Hush</abstract><note>Gift</note>'
    builder.load_with(re.sub(r"<(note|abstract)", r'<\1 xmlns="http://www.loc.gov/mods/v3"', xml))
    assert (builder.serving("Hush"), "Gift" in builder.page()) == ([], True)
