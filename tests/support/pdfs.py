"""Makes and inspects PDFs that are held in memory."""

import io
from contextlib import contextmanager
from tempfile import TemporaryFile

import pikepdf

from tasks.common.formats.pdf import PdfReader


@contextmanager
def holding(data):
    with TemporaryFile(buffering=0) as file:
        file.write(data)
        yield file


def inspect(data, **settings):
    with holding(data) as file:
        return PdfReader(**settings).inspect(file)


def made(pages=1, rotate=0, **saving):
    document, output = pikepdf.new(), io.BytesIO()
    for _ in range(pages):
        document.add_blank_page(page_size=(600.9, 800.2)).obj.Rotate = rotate
    document.save(output, **saving)
    return output.getvalue()


def saved(data, **saving):
    """Return the PDF as qpdf writes it with these options."""
    output = io.BytesIO()
    with pikepdf.open(io.BytesIO(data)) as document:
        document.save(output, **saving)
    return output.getvalue()
