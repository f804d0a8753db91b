"""Processing types, and the rules and options that adjust them."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto

from tasks.common.errors import UsageError
from tasks.common.text import suggestion


class ProcessingType(StrEnum):
    """The ways of grouping pages into SIPs, in the order in which they are tried."""

    PARENT_GROUPING_WITH_EDITION = auto()
    PARENT_GROUPING = auto()
    SUPPLEMENT_GROUPING = auto()
    SUPPLEMENT_WITH_DATE_AND_ISSUE = auto()
    CREATE_SIP_FOR_FOLDER = auto()

    @property
    def is_supplement(self) -> bool:
        """Whether it makes a supplement's own SIP, and not a paper's."""
        return self.startswith("supplement")


class Rule(StrEnum):
    """The processing rules. They come in pairs, each default followed by its opposite."""

    SKIP_IGNORED = auto()
    HANDLE_IGNORED = auto()
    SKIP_UNRECOGNISED = auto()
    HANDLE_UNRECOGNISED = auto()
    SKIP_INVALID = auto()
    HANDLE_INVALID = auto()
    AUTOMATIC = auto()
    MANUAL = auto()
    DO_NOT_FORCE_SKIP = auto()
    FORCE_SKIP = auto()
    IGNORE_EDITIONS_WITHOUT_FILES = auto()
    PROCESS_ALL_EDITIONS = auto()
    DO_NOT_REQUIRE_FIRST_SECTION_CODE_FOR_MATCH = auto()
    REQUIRE_FIRST_SECTION_CODE_FOR_MATCH = auto()
    EDITION_DISCRIMINATORS_NOT_USING_SMART_SUBSTITUTE = auto()
    EDITION_DISCRIMINATORS_USING_SMART_SUBSTITUTE = auto()
    REQUIRED_ALL_SECTIONS_IN_SIP = auto()
    OPTIONAL_ALL_SECTIONS_IN_SIP = auto()
    MISSING_SEQUENCE_IS_ERROR = auto()
    MISSING_SEQUENCE_IS_IGNORED = auto()
    MISSING_SEQUENCE_DOUBLE_WIDE_IS_IGNORED = auto()
    MISSING_SEQUENCE_DOUBLE_WIDE_IS_ERROR = auto()
    NUMERIC_STARTS_IN_HUNDREDS_NOT_CONSIDERED_SEQUENCE_SKIPS = auto()
    NUMERIC_STARTS_IN_HUNDREDS_CONSIDERED_SEQUENCE_SKIPS = auto()
    ZERO_LENGTH_PDF_REPLACED_WITH_PAGE_UNAVAILABLE = auto()
    ZERO_LENGTH_PDF_SKIPPED = auto()
    NON_PDF_FILE_IS_IGNORED = auto()
    NON_PDF_FILE_IS_ERROR = auto()
    DO_NOT_WRITE_NUMBERING = auto()
    WRITE_NUMBERING = auto()
    SHORT_ISSUE_IS_ERROR = auto()
    SHORT_ISSUE_IS_IGNORED = auto()
    COPY_IS_ERROR = auto()
    COPY_IS_IGNORED = auto()
    SEVERAL_PAGES_IN_A_FILE_IS_ERROR = auto()
    SEVERAL_PAGES_IN_A_FILE_IS_IGNORED = auto()
    MMSID_MUST_BE_A_NUMBER = auto()
    MMSID_MAY_BE_TEXT = auto()
    IS_MULTI_PDF_FILES = auto()
    IS_SINGLE_PDF_FILE = auto()
    USE_NUMBER_FOR_METS_LABEL = auto()
    USE_FILENAME_FOR_METS_LABEL = auto()


class Option(StrEnum):
    """The processing options. They come in pairs, each default followed by its opposite."""

    NUMERIC_BEFORE_ALPHA = auto()
    ALPHA_BEFORE_NUMERIC = auto()
    GENERATE_PROCESSED_PDF_THUMBNAILS_PAGE = auto()
    DO_NOT_GENERATE_PROCESSED_PDF_THUMBNAILS_PAGE = auto()
    SKIP_GENERATION_THUMBNAIL_PAGE_WHEN_ERROR_FREE = auto()
    ALWAYS_GENERATE_THUMBNAIL_PAGE = auto()
    USE_IN_MEMORY_PDF_TO_THUMBNAIL_GENERATION = auto()
    USE_COMMAND_LINE_PDF_TO_THUMBNAIL_GENERATION = auto()
    FULL_DATE_IN_SIP = auto()
    ISSUE_ONLY_IN_SIP = auto()
    NO_DC_ISSUED_FIELD = auto()
    DC_ISSUED_FIELD = auto()


Switch = Rule | Option

_SWITCHES: list[Switch] = [*Rule, *Option]
_PAIRS = list(zip(_SWITCHES[::2], _SWITCHES[1::2], strict=True))
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}
_OF_A_SUPPLEMENT: list[Switch] = [
    Rule.REQUIRE_FIRST_SECTION_CODE_FOR_MATCH,
    Rule.OPTIONAL_ALL_SECTIONS_IN_SIP,
]
_TYPE_DEFAULTS: dict[ProcessingType, list[Switch]] = {
    ProcessingType.SUPPLEMENT_GROUPING: _OF_A_SUPPLEMENT,
    ProcessingType.SUPPLEMENT_WITH_DATE_AND_ISSUE: [*_OF_A_SUPPLEMENT, Option.DC_ISSUED_FIELD],
    ProcessingType.CREATE_SIP_FOR_FOLDER: [Option.ALWAYS_GENERATE_THUMBNAIL_PAGE],
}


def switches_for(processing_type: ProcessingType, *overrides: Iterable[Switch]) -> frozenset[Switch]:
    """Return the rules and options in force: the type's defaults, overridden by each list in turn."""
    switches = set(_SWITCHES[::2])
    for names in (_TYPE_DEFAULTS.get(processing_type, []), *overrides):
        for name in names:
            switches.discard(_OPPOSITE[name])
            switches.add(name)
    return frozenset(switches)


def with_fairfax_defaults(rules: Sequence[str]) -> list[str]:
    """Add the rules that `stackroom fairfax` has unless told otherwise.

    The original's samples use one file for every page, and words for MMSIDs.
    """
    given = set(map(plain_name, rules))
    defaults = (Rule.COPY_IS_IGNORED, Rule.MMSID_MAY_BE_TEXT)
    return [*(rule.value for rule in defaults if given.isdisjoint((rule, _OPPOSITE[rule]))), *rules]


def plain_name(typed: str) -> str:
    """Return a typed name in small letters with underscores."""
    return "_".join(typed.lower().replace("-", " ").split())


def contradictions(switches: Sequence[Switch]) -> list[tuple[Switch, Switch]]:
    """Return the pairs of opposites that are both given."""
    return [pair for pair in _PAIRS if pair[0] in switches and pair[1] in switches]


def parse_types(names: Iterable[str]) -> tuple[ProcessingType, ...]:
    """Return the named processing types in order. Raises UsageError for none, or an unknown one."""
    wanted = _known(names, list(ProcessingType), "processing type")
    if not wanted:
        raise UsageError("No processing type was given.", f"Choose from {', '.join(ProcessingType)}.")
    return tuple(member for member in ProcessingType if member in wanted)


def parse_switches(rules: Iterable[str], options: Iterable[str]) -> tuple[Switch, ...]:
    """Return the named rules and options. Raises UsageError for unknown or opposite ones."""
    switches: list[Switch] = [Rule(name) for name in _known(rules, list(Rule), "processing rule")]
    switches += [Option(name) for name in _known(options, list(Option), "processing option")]
    for first, second in contradictions(switches):
        raise UsageError(f"{first} and {second} are opposites.", "Give only one of them.")
    return tuple(switches)


def _known(names: Iterable[str], choices: Sequence[str], what: str) -> list[str]:
    plain = [plain_name(name) for name in names]
    for name in plain:
        if name not in choices:
            hint = suggestion(name, choices).strip()
            raise UsageError(f"There is no {what} {name!r}.", hint or f"Choose from {', '.join(choices)}.")
    return plain
