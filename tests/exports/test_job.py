"""`stackroom export job`, against the contract in section 1 of ../shared/exports/SPEC.md."""

import base64
import os
import re
from datetime import UTC, datetime
from unittest.mock import patch

import psycopg
import pytest

from tasks.common.storage import S3Access, locate
from tests.support import servers
from tests.support.backend import MEDIA, Backend
from tests.support.commands import program, stackroom
from tests.support.counting_proxy import counting_proxy
from tests.support.search import open_scrolls
from tests.support.specimens import column, doi, image, members, specimen, tables

SYSTEM = "https://hdl.handle.net/TEST/AAA"
BY_SYSTEM = {
    "job.is-source-system-job": "true",
    "job.input-fields": "$[ods:sourceSystemID]",
    "job.input-values": SYSTEM,
}


class Job(Backend):
    def run(self, status=0, **changes):
        with patch.dict(os.environ, self.given | changes):
            return stackroom("export", "job", "--json", status=status)

    def objects(self):
        return [entry.location for entry in self.bucket.walk() if self.job in str(entry.location)]

    def tables(self):
        [stored] = self.objects()
        return tables(stored.read_bytes())


@pytest.fixture
def job(index, proxy, s3_endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("flows.runtime.retries.SYSTEM_FAULTS.delays", (0, 0))
    first = specimen(1, "a", ods_sourceSystemID=SYSTEM, dwc_preparations="skin, skull")
    index([first, specimen(2, ods_topicDiscipline="Botany")], map(image, "ab"))
    proxy.authorization = f"Basic {base64.b64encode(b'elastic:pass').decode()}"
    with Job().started() as job:
        job.bucket = locate(f"s3://{servers.BUCKET}", S3Access(s3_endpoint))
        job.given = job.variables(proxy.url, s3_endpoint, servers.BUCKET, tmp_path) | {
            "elasticsearch.username": "elastic",
            "elasticsearch.password": "pass",
            "elasticsearch.digital-specimen-index": os.environ.pop("STACKROOM_EXPORTS__SPECIMEN_INDEX"),
            "elasticsearch.digital-media-object-index": os.environ.pop("STACKROOM_EXPORTS__MEDIA_INDEX"),
        }
        yield job
    assert ([*tmp_path.glob("export-*")], open_scrolls(proxy.upstream)) == ([], 0)


@pytest.fixture
def source_systems(job, postgresql):
    address = servers.new_database(postgresql)
    job.given["spring.datasource.url"] = f"jdbc:{address.replace('tests@', '')}"
    job.given["spring.datasource.username"] = "tests"
    with psycopg.connect(address, autocommit=True) as database:
        database.execute("CREATE TABLE source_system (id text PRIMARY KEY, eml bytea)")
        yield lambda *row: database.execute("INSERT INTO source_system VALUES (%s, %s)", row)


@pytest.mark.parametrize(
    ("profile", "extension", "table"),
    [("doi_list", ".csv.gz", "doi-list"), ("dwca", ".zip", "Occurrence"), ("dwc_dp", ".zip", "material")],
)
def test_a_job_reports_uploads_and_can_be_run_again(job, s3_endpoint, profile, extension, table):
    for _ in range(2):
        job.run(**{"spring.profiles.active": profile})
    link = f"{s3_endpoint}/{servers.BUCKET}/{datetime.now(UTC):%Y-%m-%d}/{job.job}{extension}"
    assert job.calls == ["running", ("completed", {"id": job.job, "downloadLink": link})] * 2
    assert len(job.tables()[table]) == 2
    assert [item["id"] for item in stackroom("items", "list", "--json").summary] == [f"export/job/{job.job}"]


def test_a_pod_that_can_write_only_to_its_scratch_space_and_has_shell_names(job, tmp_path):
    given = {re.sub("[.-]", "_", name).upper(): value for name, value in job.given.items()}
    program("export", "job", **given, STACKROOM_HOME="", XDG_DATA_HOME=os.devnull)
    assert column(job.tables()["media"], "media_pk") == [doi("a")]
    assert (tmp_path / "stackroom/ledger.sqlite").exists()


@pytest.mark.parametrize(
    ("fields", "values", "names"),
    [
        ("$[dwc:preparations]", "skin, skull", [1]),
        ("$[ods:topicDiscipline]", "botany", [2]),
        ("$['dwc:basisOfRecord'],$[ods:topicDiscipline]", "PreservedSpecimen,", [1]),
    ],
)
def test_20_commas_enumerations_and_an_empty_last_value_are_understood(job, fields, values, names):
    job.run(**{"job.input-fields": fields, "job.input-values": values})
    assert column(job.tables()["material"], "materialEntity_pk") == [*map(doi, names)]


def test_no_match_completes_with_no_link(job):
    job.run(**{"job.input-fields": "$[dwc:preparations]", "job.input-values": "egg"})
    assert (job.calls[-1], job.objects()) == (("completed", {"id": job.job, "downloadLink": None}), [])


def test_a_doubt_about_a_sensitive_taxon_fails_the_job(job, tmp_path):
    (taxa := tmp_path / "taxa.csv").write_text("name\nBellis perenis\n")
    assert job.run(1, STACKROOM_EXPORTS__SENSITIVE=str(taxa)).findings("PROTECTION_IN_DOUBT")
    assert (job.calls, job.objects()) == (["running", "failed"], [])


def test_media_can_be_listed(job):
    job.run(**{"job.target-type": MEDIA, "spring.profiles.active": "doi_list"})
    assert column(job.tables()["doi-list"], "dcterms:identifier") == [doi("a"), doi("b")]


def test_a_source_system_job_carries_its_own_eml(job, source_systems, shared):
    eml = (shared / "exports/records/eml/naturalis.xml").read_bytes()
    source_systems("TEST/AAA", eml)
    job.run(**BY_SYSTEM)
    assert members(job.objects()[0].read_bytes())["eml.xml"] == eml
    assert column(job.tables()["material"], "materialEntity_pk") == [doi(1)]


def test_an_eml_that_is_not_xml_goes_in_with_a_finding(job, source_systems):
    source_systems("TEST/AAA", b"<eml>A & B")
    assert job.run(**BY_SYSTEM).findings("UNREADABLE_EML")
    assert members(job.objects()[0].read_bytes())["eml.xml"] == b"<eml>A & B"


def test_19_every_failure_posts_failed_and_exits_with_an_error(job, source_systems, proxy):
    source_systems("TEST/EMPTY", None)
    for changes, status, said in [
        ({"job.input-fields": "$[a],$[b]", "job.input-values": "1,2,3"}, 2, "has 2 entries"),
        ({"job.target-type": MEDIA}, 2, "made of specimens"),
        ({"spring.profiles.active": ""}, 2, "spring.profiles.active is not set"),
        ({"STACKROOM_WORKERS": "many"}, 2, "A setting is wrong"),
        ({"s3.bucket-name": "absent"}, 2, "absent"),
        ({"elasticsearch.password": "wrong"}, 2, "401"),
        ({"elasticsearch.port": "1"}, 1, "Cannot reach"),
        (BY_SYSTEM | {"spring.profiles.active": "doi_list"}, 2, "cannot be a DOI list"),
        (BY_SYSTEM | {"job.input-fields": "$[dwc:preparations]"}, 2, "names no source system"),
        (BY_SYSTEM, 1, "no source system TEST/AAA"),
        (BY_SYSTEM | {"job.input-values": "TEST/EMPTY"}, 1, "has no EML"),
        (BY_SYSTEM | {"spring.datasource.url": "jdbc:postgresql://127.0.0.1:1/x"}, 1, "cannot be read"),
    ]:
        job.calls.clear()
        assert said in job.run(status, **changes).out
        assert (job.calls, job.objects(), proxy.requests) == (["running", "failed"], [], [])


def test_a_refused_running_call_is_only_logged(job):
    job.refused.add("running")
    assert "was not told that the job is running" in job.run().err
    assert job.calls[-1][0] == "completed"


def test_a_refused_completed_call_fails_the_job_and_takes_back_only_its_own_upload(job):
    job.refused.add("completed")
    job.run(status=1)
    assert (job.calls[-1], job.objects()) == ("failed", [])
    job.refused.clear()
    job.run()
    job.refused.add("completed")
    job.run(status=1)
    assert len(job.objects()) == 1


def test_a_job_needs_no_right_to_delete(job, s3_endpoint, scheduler):
    with counting_proxy(s3_endpoint) as traffic:
        traffic.refused, job.given["s3.endpoint"] = ("DELETE",), traffic.url
        job.refused.add("completed")
        assert "may be left in the bucket" in job.run(status=1).out
        job.refused.clear()
        traffic.clear()
        job.run(STACKROOM_SCHEDULER=scheduler)
    assert (job.calls[-1][0], len(job.tables()["material"])) == ("completed", 2)
    assert (traffic.kinds()["PUT"], traffic.kinds()["DELETE"]) == (1, 0)
