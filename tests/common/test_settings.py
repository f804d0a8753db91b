from pathlib import Path

import pytest

from flows.pipelines import load_settings
from tasks.builder.settings import BuilderSettings
from tasks.common.errors import UsageError
from tasks.exports.settings import ExportSettings
from tasks.newspapers.settings import NewspaperSettings
from tests.support.commands import program, stackroom
from tests.support.library import BUGLE, pages, sips


def test_a_variable_outranks_the_file_and_a_flag_outranks_both(library, monkeypatch):
    names = "ftp", "sorted", "ready", "review", "spreadsheet"
    Path("stackroom.toml").write_text(
        "\n".join(["[newspapers]", *(f'{name} = "{getattr(library, name)}"' for name in names)])
    )
    library.deliver(pages(1))

    def ready(*flags):
        rows = stackroom("folders", "--json", *flags).summary["rows"]
        return [row["folder"] for row in rows if row["role"] == "ready"]

    assert ready() == [str(library.ready)]
    monkeypatch.setenv("STACKROOM_NEWSPAPERS__READY", str(library.root / "variable"))
    assert ready() == [str(library.root / "variable")]
    stackroom("newspapers", "run", "--ready", library.root / "flag")
    assert list(sips(library.root)) == [f"flag/{BUGLE}"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_save_it(home, encoding):
    text = 'Threads = "8"\r\n[Newspapers]\r\nftp = "/Māori"\r\nunlabelled-editions = "TAB, NEL"\r\n'
    (home / "stackroom.toml").write_bytes(text.encode(encoding))
    settings = load_settings()
    assert (settings.threads, NewspaperSettings.of(settings).ftp) == (8, "/Māori")
    assert NewspaperSettings.of(settings).unlabelled_editions == ["TAB", "NEL"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("threads = 0", "threads"),
        ("[newspapers]\nredy = 'hush'", "newspapers.redy: no such name"),
        ("ftp = 'hush'", "ftp: no such name"),
        ("threads = hush", "not valid TOML"),
        ("threads = 1\nThreads = 2", "threads is there twice"),
        ("a = " + "[" * 2000, "not valid TOML"),
        ("time_zone = 'Europe'", "such as Europe/London"),
        ("[exports.datasets.'a/b']\nout = 'hush'", "exports.datasets.a/b"),
        ("[exports.datasets.a]\nout = 'hush'\nproducts = []", "exports.datasets.a.products"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_setting_is_named_without_its_value(home, text, message):
    (home / "stackroom.toml").write_text(text)
    with pytest.raises(UsageError, match=message) as caught:
        load_settings()
    assert "hush" not in str(caught.value)


def test_the_file_is_read_as_it_is_pasted(home):
    lines = ["time_zone\xa0=\xa0'america/new york'", "[[builder.folders]]", "\xa0Name = 'a\xa0b'"]
    lines += ["Allow-Deletes = false", "inbound = 'i'", "processing = 'p'", "failures = 'f'"]
    (home / "stackroom.toml").write_bytes("\r".join(lines).encode())
    settings = load_settings()
    [folder] = BuilderSettings.of(settings).folders
    assert (settings.time_zone.key, folder.name, folder.allow_deletes) == (
        "America/New_York",
        "a\xa0b",
        False,
    )


def test_variables_are_read_as_env_files_and_secrets_give_them(monkeypatch):
    for name, value in {
        "THREADS": '"8"',
        "NEWSPAPERS__READY": "'/data/ready'\r",
        "NEWSPAPERS__REVIEW": "\r",
        "NEWSPAPERS__UNLABELLED_EDITIONS": '["TAB", "NEL"]',
        "EXPORTS__PASSWORD": '" a "\n',
        "SCHEDULER_PORT": "tcp://127.0.0.1:8786",
    }.items():
        monkeypatch.setenv(f"STACKROOM_{name}", value)
    settings = load_settings()
    papers = NewspaperSettings.of(settings)
    assert (papers.ready, papers.review, papers.unlabelled_editions) == ("/data/ready", None, ["TAB", "NEL"])
    assert (settings.threads, ExportSettings.of(settings).password.get_secret_value()) == (8, '" a "')


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "meant"),
    [("NEWSPAPERS_READY", "NEWSPAPERS__READY"), ("BUILDERS__OCR", "BUILDER__OCR"), ("WORKER", "WORKERS")],
)
def test_a_variable_that_is_nearly_a_setting_draws_a_warning(typed, meant):
    assert f"Did you mean STACKROOM_{meant}" in program("migrate", **{f"STACKROOM_{typed}": "1"}).err
