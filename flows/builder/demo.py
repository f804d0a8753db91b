"""The builder's part in `stackroom demo`."""

import shlex

from flows import builder
from flows.builder.editing import describe_aggregation
from flows.builder.requests import AggregationRequest
from flows.demo import Demo
from flows.items.demo import audit_stored_files
from tasks.builder import sample, sample_batch
from tasks.builder.derivatives import programs
from tasks.builder.library import find_library
from tasks.builder.settings import BuilderSettings
from tasks.common.storage import is_s3
from tasks.common.summary import Summary

_LIBRARY = "digitised"


class BuilderDemo(Demo):
    """Loads the sample packages and scans into a library, and writes its site."""

    settings_text = f'[builder]\nlibrary = "{_LIBRARY}"\nsystem_name = "{sample.LIBRARY_NAME}"\n'
    guide = {
        f"{_LIBRARY}/": "scans and METS packages, loaded: the site is in web/, the masters in archive/",
        "": "one item is withheld for a Social Security number, and one package is in failures/",
    }

    def settings(self) -> BuilderSettings:
        own = BuilderSettings(library=str(self.root / _LIBRARY), system_name=sample.LIBRARY_NAME)
        # Without Tesseract no page would be read, and the site would be empty.
        lacks_ocr = programs.lacking(programs.packages_for_ocr(own.ocr_language), own)
        return own.model_copy(update={"ocr": not lacks_ocr})

    def sites(self) -> dict[str, str]:
        library = f" --library {shlex.quote(str(self.root / _LIBRARY))}" if is_s3(str(self.root)) else ""
        return {
            f'Search the library for "schooner" at {BuilderSettings().base_url}': f"builder serve{library}"
        }

    def folder_flags(self) -> dict[str, str]:
        return {"library": str(self.root / _LIBRARY)}

    def run(self) -> Summary:
        library, settings = self.root / _LIBRARY, self.settings()
        if not find_library(settings, None, lambda text: library).identity():
            sample.write_sample(library / "inbound", with_text=not settings.ocr)
            sample_batch.write_batch(library / "inbound", with_text=not settings.ocr)
        builder.poll(builder.PollRequest(settle=0))
        for code in ("MARITIME", "DIARIES"):
            describe_aggregation(AggregationRequest(code=code, name=code.title()))
        online = builder.start_of_day(builder.LibraryRequest()).counts["public_items"]
        return Summary("demo", counts={"items_online": online, "items_audited": audit_stored_files()})
