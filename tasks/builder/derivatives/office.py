"""LibreOffice: Word and PowerPoint files as PDF. Runs in the sandbox."""

import shutil
from pathlib import Path
from typing import BinaryIO

from tasks.builder.derivatives import programs

# A delivered document may not run macros, nor pull other files or addresses into its PDF.
_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
 <item oor:path="/org.openoffice.Office.Common/Security/Scripting">
  <prop oor:name="DisableMacrosExecution"><value>true</value></prop>
  <prop oor:name="BlockUntrustedRefererLinks"><value>true</value></prop>
 </item>
</oor:items>
"""


def package_for(extension: str) -> str:
    """Return the Debian package that converts files of this extension."""
    return programs.WRITER if extension.startswith(".doc") else programs.IMPRESS


def convert(file: BinaryIO, program: str, extension: str, scratch: str) -> Path | str:
    """Return the PDF, in `scratch`, or why there is none.

    Runs that share a profile would wait for each other.
    """
    folder = Path(scratch)
    (folder / "profile/user").mkdir(parents=True, exist_ok=True)
    (folder / "profile/user/registrymodifications.xcu").write_text(_PROFILE)
    with (document := folder / f"document{extension}").open("wb") as copy:
        shutil.copyfileobj(file, copy)
    command = [program, f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless", "--norestore"]
    try:
        programs.run(
            [*command, "--convert-to", "pdf", "--outdir", scratch, str(document)],
            HOME=scratch,
            TMPDIR=scratch,
        )
    except programs.ProgramError as error:
        return str(error)
    pdf = document.with_suffix(".pdf")
    return pdf if pdf.exists() else "LibreOffice could not open it"
