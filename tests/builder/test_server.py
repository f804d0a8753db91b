"""`stackroom builder serve`: the files of the web folder, and OAI-PMH."""

import os
import re
import signal
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from lxml import etree
from sickle import Sickle

from tests.support.builder import ONE, THREE, TWO, jpeg, mets_with, schema
from tests.support.commands import finish, stackroom, start
from tests.support.site import served

pytestmark = pytest.mark.slow

FOLDER = "TE/00/00/00/01/00001"
OAI = "{http://www.openarchives.org/OAI/2.0/}"


def test_files_come_with_their_types_and_ranges_under_any_path(any_builder):
    builder, sound = any_builder, b"ID3" + bytes(range(256)) * 2000
    builder.configure(base_url="https://example.org/our%20library/")
    builder.load(files={"1.jpg": jpeg(), "a b#.mp3": sound})
    builder.run("feeds")
    with served(builder) as address, httpx.Client(base_url=address) as client:
        for path, kind in {
            "": "text/html; charset=utf-8",
            "assets/viewer.js": "text/javascript; charset=utf-8",
            f"{FOLDER}/1.jpg": "image/jpeg",
            f"{FOLDER}/iiif-manifest.json": "application/json",
        }.items():
            headers = client.get(path).raise_for_status().headers
            assert (headers["Content-Type"], headers["Access-Control-Allow-Origin"]) == (kind, "*")
        assert client.get("TE00000001/00001", follow_redirects=True).url == f"{address}TE00000001/00001/"
        assert httpx.get(address.replace("our%20library/", "style.css")).status_code == 200

        name = f"{FOLDER}/a%20b%23.mp3"
        whole = client.get(name)
        assert (whole.content, client.head(name).headers["Content-Length"]) == (sound, str(len(sound)))
        parts = {"3-9": sound[3:10], "300000-": sound[300_000:], "-4": sound[-4:], "5-9999999": sound[5:]}
        for asked, part in parts.items():
            answer = client.get(name, headers={"Range": f"bytes={asked}"})
            assert (answer.status_code, answer.content) == (206, part)
        for headers, status in (
            ({"Range": "bytes=9999999-"}, 416),
            ({"Range": "bytes=1-2,5-6"}, 200),
            ({"Range": "bytes=1-2", "If-Range": '"older"'}, 200),
            ({"If-None-Match": whole.headers["ETag"]}, 304),
        ):
            assert client.get(name, headers=headers).status_code == status


def test_the_command_serves_nothing_but_what_is_public(builder):
    builder.load(files={"1.jpg": jpeg()})
    process = start("builder", "serve", "--port=0", "--library", builder.root)
    try:
        address = re.search(r"http://[\d.:]+/", process.stderr.readline())[0]
        [marker, *_] = (file.relative for file in (builder.web / ".stackroom").walk())
        outside = f"resources/{FOLDER}/1.jpg"
        for path in (f".stackroom/{marker}", f"../{outside}", f"%2e%2e/{outside}", "/etc", "%00", "a" * 999):
            connection = HTTPConnection(urlsplit(address).netloc)
            connection.request("GET", f"/{path}")
            assert connection.getresponse().status == 404, path
        assert httpx.get(f"{address}{FOLDER}/1.jpg").status_code == 200
        builder.run("set", ONE, "--dark")
        assert httpx.get(f"{address}{FOLDER}/1.jpg").status_code == 404
    finally:
        process.send_signal(signal.SIGTERM)
        finish(process)
    assert process.returncode == 0


def harvested(sickle, **arguments):
    headers = sickle.ListIdentifiers(metadataPrefix="oai_dc", **arguments)
    return {header.identifier.rpartition(":")[2]: header.deleted for header in headers}


def test_a_harvester_gets_the_public_items_and_learns_of_withdrawals(builder, ledger, shared, monkeypatch):
    monkeypatch.setattr("tasks.builder.web.oai.protocol.RECORDS_PER_ANSWER", 2)
    never, fifth = "TE00000004_00001", "TE00000005_00001"
    mods = {"name/namePart": "Ærø & Co", "originInfo/dateIssued": "3 May 1871", "language/languageTerm": "de"}
    for item in (ONE, TWO, THREE):
        builder.deliver(
            item, {}, f"Title {item}", aggregations=["MAPS" if item != THREE else "B_1"], mods=mods
        )
    builder.deliver(never, {}, "Secret", visibility=-1, aggregations=["VAULT"])
    builder.send(fifth, {f"{fifth}.mets": mets_with('<note type="internal">Secret</note>', fifth)})
    builder.poll()
    builder.run("aggregation", "MAPS", "--name=Maps & charts", "--parents=IEX")
    with served(builder) as address:
        sickle = Sickle(f"{address}oai")
        assert sickle.Identify().deletedRecord == "persistent"
        assert {one.setSpec: one.setName for one in sickle.ListSets()} == {
            "B_1": "B_1",
            "IEX": "IEX",
            "MAPS": "Maps & charts",
        }
        assert harvested(sickle) == dict.fromkeys((ONE, TWO, THREE, fifth), False)
        for record in sickle.ListRecords(metadataPrefix="mods"):
            assert "Secret" not in record.raw
            schema("mods-3-6.xsd").assertValid(record.xml.find(f"{OAI}metadata")[0])
        first = Sickle(f"{address}oai", "POST").GetRecord(
            identifier=f"oai:localhost:{ONE}", metadataPrefix="oai_dc"
        )
        assert {term: first.metadata[term] for term in ("creator", "language", "identifier")} == {
            "creator": ["Ærø & Co"],
            "language": ["ger"],
            "identifier": ["http://localhost:8000/TE00000001/00001"],
        }

        time.sleep(1.01 - time.time() % 1)
        since = {"from": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
        under_way = sickle.ListRecords(metadataPrefix="oai_dc")
        builder.run("set", ONE, "--dark")
        builder.deliver(TWO, {}, status="DELETE")
        builder.poll()
        assert len(list(under_way)) == 4
        assert harvested(sickle, **since) == harvested(sickle, set="IEX") == {ONE: True, TWO: True}
        assert f"Title {ONE}" not in httpx.get(f"{address}oai?verb=ListRecords&metadataPrefix=mods").text
        builder.run("set", ONE, "--no-dark")
        assert harvested(sickle, **since) == {ONE: False, TWO: True}

        for query, code in {
            "": "badVerb",
            "verb=Identify&verb=Identify": "badVerb",
            "verb=Identify&set=a": "badArgument",
            "verb=ListRecords": "badArgument",
            "verb=ListRecords&metadataPrefix=mods&from=2020-02-30": "badArgument",
            "verb=ListRecords&metadataPrefix=mods&from=2020-01-01&until=2021-01-01T00:00:00Z": "badArgument",
            "verb=ListRecords&metadataPrefix=mods&resumptionToken=x": "badArgument",
            "verb=GetRecord&metadataPrefix=mods&identifier=%00": "badArgument",
            "verb=ListRecords&resumptionToken=x": "badResumptionToken",
            "verb=ListRecords&metadataPrefix=marc": "cannotDisseminateFormat",
            "verb=ListRecords&metadataPrefix=mods&until=2001-01-01": "noRecordsMatch",
            "verb=ListRecords&metadataPrefix=mods&set=VAULT": "noRecordsMatch",
            f"verb=GetRecord&metadataPrefix=mods&identifier=oai:localhost:{never}": "idDoesNotExist",
        }.items():
            answer = etree.fromstring(httpx.get(f"{address}oai?{query}").content)
            assert answer.find(f"{OAI}error").get("code") == code, query


def test_a_harvester_of_a_set_learns_of_every_change_to_it(builder):
    builder.deliver(ONE, {}, aggregations=["MAPS"])
    builder.deliver(TWO, {}, aggregations=["VANCE"])
    builder.poll()
    builder.run("aggregation", "VANCE", "--name=Vance papers")
    with served(builder) as address:
        sickle = Sickle(f"{address}oai")
        time.sleep(1.01 - time.time() % 1)
        since = {"from": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
        builder.run("aggregation", "MAPS", "--parents=IEX")
        assert harvested(sickle, set="IEX", **since) == {ONE: False}
        builder.run("set", TWO, "--remove=VANCE", "--add=MAPS")
        builder.run("set", TWO, "--dark")
        assert harvested(sickle, set="VANCE") == {TWO: True}
        assert "VANCE" not in httpx.get(f"{address}oai?verb=ListRecords&metadataPrefix=mods").text
    left = {file.relative for file in builder.web.walk() if "vance" in file.relative}
    assert left == {"vance.xml", "rss/vance_rss.xml", "rss/vance_short_rss.xml"}
    assert builder.serving("Vance papers") == []


def test_a_running_server_answers_from_a_rebuilt_ledger_and_not_without_one(builder):
    builder.deliver(ONE, {}, aggregations=["MAPS"])
    builder.deliver(TWO, {}, aggregations=["MAPS"])
    builder.poll()
    builder.run("set", ONE, "--dark")
    with served(builder) as address:
        sickle = Sickle(f"{address}oai")
        assert harvested(sickle) == {ONE: True, TWO: False}
        for file in Path(os.environ["STACKROOM_HOME"]).glob("ledger.sqlite*"):
            file.unlink()
        assert httpx.get(f"{address}oai?verb=ListIdentifiers&metadataPrefix=mods").status_code == 503
        stackroom("rebuild", "--library", builder.root)
        builder.run("set", TWO, "--dark")
        assert harvested(sickle, set="MAPS") == {ONE: True, TWO: True}
