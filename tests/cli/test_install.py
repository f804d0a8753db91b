"""The demo, from an installation outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tasks.common.storage import locate
from tests.support import PROJECT
from tests.support.commands import finish, start
from tests.support.library import sips
from tests.support.servers import program


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


def from_a_wheel(uv, source):
    run(uv, "build", "--quiet", "--wheel", "--out-dir=dist", source)
    return next(Path("dist").glob("*.whl"))


def from_a_git_url(uv, source):
    git = program("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *command)
    return f"git+{source.as_uri()}"


def installed_files(folder):
    files = (file for package in ("flows", "tasks") for file in (folder / package).rglob("*.*"))
    return {file.relative_to(folder): file.read_bytes() for file in files if file.suffix != ".pyc"}


@pytest.mark.slow
def test_a_wheel_and_a_git_url_install_the_same_and_its_demo_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    uv = shutil.which("uv", path=Path(sys.executable).parent) or program("uv")
    source = tmp_path / "source"
    shutil.copytree(PROJECT, source, ignore=shutil.ignore_patterns(".*", "stackroom-demo", "__pycache__"))
    run(uv, "venv", "--quiet", f"--python={sys.executable}", "venv")
    install = uv, "pip", "install", "--quiet", "--python=venv/bin/python"
    run(*install, f"--constraint={source / 'constraints.txt'}", from_a_wheel(uv, source))
    run(*install, "--no-deps", "--target=from-git", from_a_git_url(uv, source))
    [packages] = Path("venv").glob("lib/*/site-packages")
    assert installed_files(Path("from-git")) == installed_files(packages) == installed_files(source)
    shutil.rmtree(source)
    stackroom = Path("venv/bin/stackroom").absolute()

    result = finish(start("demo", "--json", command=stackroom))

    assert result.summary["flow_run_id"]
    demo = locate("stackroom-demo")
    assert [len(sips(demo / folder)) for folder in ("ready", "filed")] == [5, 1]
    reasons = [path.partition("/")[0] for path in sips(demo / "review")]
    assert reasons == ["duplicate-files", "has-zero-length-files", "invalid-pdfs", "missing-file-sequences"]
    assert (result.counts["specimens_exported"], result.counts["exports_audited"]) == (40, 4)
    fixes, of_the_table = (
        locate(note.partition(" lists ")[0]) for note in result.summary["notes"] if "fixes.csv" in note
    )
    assert (b"DEMO-007" in fixes.read_bytes(), b"records,8,0005" in of_the_table.read_bytes()) == (True, True)
    assert (result.counts["items_online"], (demo / "digitised/web/index.html").exists()) == (7, True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("stackroom-demo")
        assert finish(start("newspapers", "run", "--json", command=stackroom)).counts["sips_unchanged"] == 10
    assert finish(start("items", "list", "--json", command=stackroom)).summary == []
    assert [note.rpartition("stackroom ")[2] for note in result.summary["notes"][-2:]] == [
        "desk",
        "builder serve",
    ]
    shutil.rmtree("venv")
