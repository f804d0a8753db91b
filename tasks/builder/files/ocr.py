"""Tesseract: a page's text, and where each word of it stands. Runs in the sandbox."""

import io

from tasks.builder.files import programs
from tasks.builder.files.images import Picture
from tasks.builder.xml_files import BadXmlError, parse_xml, to_bytes, xml_safe

_CREDIBLE_DPI = range(100, 2401)


def read_page(picture: Picture, program: str, models: str, name: str) -> tuple[str, bytes]:
    """The text, and ALTO in the pixels of the master called `name`."""
    page = io.BytesIO()
    picture.pixels.convert("L").save(page, "PPM")
    command = [program, "stdin", "stdout", "-l", models, "-c", "tessedit_create_alto=1"]
    command += ["--dpi", str(picture.dpi)] if picture.dpi in _CREDIBLE_DPI else []
    # Pages run side by side, so its own threads would only contend.
    try:
        alto = parse_xml(programs.run(command, page.getvalue(), OMP_THREAD_LIMIT="1"))
    except BadXmlError:
        raise programs.ProgramError("Tesseract wrote no ALTO; it must be version 4.1 or later") from None
    for file_name in alto.iter("{*}fileName"):
        file_name.text = xml_safe(name)
    blocks = (
        "\n".join(
            " ".join(word.get("CONTENT", "") for word in line.iter("{*}String"))
            for line in block.iter("{*}TextLine")
        )
        for block in alto.iter("{*}TextBlock")
    )
    return "\n\n".join(blocks), to_bytes(alto)
