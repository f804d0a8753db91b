"""Languages as catalogues write them, and Tesseract's models for them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

# Tesseract names a model by its language's ISO 639-3 code, but for these.
_OTHER_NAMES = {"zho": "chi_sim+chi_tra", "nob": "nor", "nno": "nor", "tgl": "fil", "kur": "kmr"}
_WITH_A_MODEL = """
    afr amh ara asm aze bel ben bod bos bre bul cat ceb ces chr cos cym dan deu div dzo ell eng enm epo est
    eus fao fas fil fin fra frm fry gla gle glg grc guj hat heb hin hrv hun hye iku ind isl ita jav jpn kan
    kat kaz khm kir kor lao lat lav lit ltz mal mar mkd mlt mon mri msa mya nep nld nor oci ori pan pol por
    pus que ron rus san sin slk slv snd spa sqi srp sun swa swe syr tam tat tel tgk tha tir ton tur uig ukr
    urd uzb vie yid yor
"""
_MOST_LANGUAGES = 3


@functools.lru_cache(maxsize=1024)
def _language(term: str) -> Any:
    from pycountry import languages

    short = term.replace("_", "-").partition("-")[0]
    ways = {"alpha_2": short, "bibliographic": short, "alpha_3": short, "name": term}
    return next(filter(None, (languages.get(**{way: text}) for way, text in ways.items())), None)


def language_code(term: str) -> str | None:
    """Return MARC's code for `ger`, `deu`, `de`, `de-AT` or `German`."""
    found = _language(term.strip().lower())
    return str(getattr(found, "bibliographic", found.alpha_3)) if found else None


def language_name(code: str) -> str:
    """Return a language's name in English."""
    return str(_language(code).name)


def ocr_models(codes: Sequence[str], chosen: Mapping[str, str], default: str) -> str:
    """Return what follows Tesseract's `-l`. A language that it has no model for is read with the default."""
    by_code = {language_code(term): model for term, model in chosen.items()}
    models = []
    for code in codes:
        own = _language(code).alpha_3
        if model := by_code.get(code) or _OTHER_NAMES.get(own) or (own in _WITH_A_MODEL.split() and own):
            models.append(model)
    return "+".join(list(dict.fromkeys(models))[:_MOST_LANGUAGES]) or default
