"""What a statement on access, use or copyright says about who may see its item."""

import re

from tasks.builder.mets.other_languages import may_close, speaks_of_copyright

_OPEN_ADDRESSES = re.compile(
    r"\S*(coar/access_right/c_abf2|eu-repo/semantics/openaccess|access-right/public)\S*", re.IGNORECASE
)
_OPEN_PHRASES = re.compile(
    r"\b(no (known |special )?(access )?(restrictions?|embargo)|not (restricted|embargoed)|none"
    r"|without (any )?restrictions?|unrestricted|open|openaccess|openly|public|publicly|free|freely"
    r"|frei(er)?|offen(er)?|öffentlich|(gemein|kosten)frei|un(be|einge)schränkt(er)?"
    r"|(keine|ohne) (zug(ang|riff)s)?(be|ein)schränkung(en)?|libre|abierto|aberto|vrij|openbaar)\b"
)
# With these alone around it, an open phrase means what it says. Any other word may qualify it.
_PLAIN_WORDS = frozenset(
    """
    a access accessible all and anyone apply are available be collection collections digital document domain
    everyone for general has have in is it item items known material materials of on online papers record
    records research researchers resource the there these this to use users viewing work world worldwide
    accès acceso acesso toegankelijk verfügbar zugang zugänglich zugriff
    """.split()  # noqa: SIM905 - a list of words reads best as words
)

_OPEN_LICENCE = re.compile(
    r"(pdm|public domain( mark| dedication)?|cc ?(0|zero)|cc by( nc)?( sa| nd)?|kein urheberrechtsschutz"
    r"|creative commons( (attribution|namensnennung|non ?commercial|share ?alike|no ?derivatives))*"
    r"|(creative commons )?namensnennung"
    r"( (nicht ?kommerziell|weitergabe unter gleichen bedingungen|keine bearbeitung(en)?))*"
    r"|https? (www )?creativecommons org (publicdomain (mark|zero)|licenses by( nc)?( sa| nd)?))"
    r"( [0-9] [0-9])?( (international|universal|deed|legalcode|de|en|licen[cs]e|lizenz))*"
)

_READERS = (
    r"(staff|faculty|students?|members|affiliates|employees|subscribers|patrons|researchers|family|community"
    r"|(authori[sz]ed|registered|affiliated|authenticated) \w+|campus|room|site|onsite|premises|network"
    r"|internal|institution)"
)
_LOOKING = r"(view\w*|access\w*|see|read|listen\w*|watch\w*|consult\w*)"
_SHOWN = (
    r"(available|accessible|display(ed)?|shown?|put|post(ed)?|placed?|publish(ed)?|released?|shared?"
    r"|upload(ed)?|mount(ed)?|go)"
)
_LEAVE = r"(permission|approval|consent|authori[sz]ation|appointment|log ?in|password|authentication)"
# A statement on use or copyright closes nothing, unless one of its sentences says so.
_CLOSING = re.compile(
    r"\b(closed|sealed|confidential|embargo\w*|closedaccess|restrictedaccess|gesperrt|sperrfrist"
    r"|restricted (access|until|to|material|item)"
    r"|(access|viewing) (to (this|these|the) \w+ )?(is |are )?(restricted|limited|only|by|denied|requires)"
    r"|no (public|online) access|(protected health|personally identifiable) information"
    rf"|{_READERS}( access| use| users)? only"
    rf"|((available|accessible|open|viewable|viewed|accessed) only|only (be )?"
    rf"(available|accessible|{_LOOKING})"
    rf"|limited to)( \w+){{0,6}} {_READERS}|only( \w+){{0,4}} {_READERS} (may|can) {_LOOKING}"
    r"|not (for|open to|available to|available for) (the )?(general )?(public|publication|online|display)"
    rf"|(not|cannot|never)( \w+){{0,3}} {_SHOWN}( \w+){{0,3}} "
    r"(online|on line|web|internet|publicly|until|before)"
    r"|(not|cannot|never)( to)?( be)? "
    r"(made public|viewed|accessed|consulted|disclosed|released|open(ed)? until)"
    rf"|(not|cannot|never)( to)?( be)?( made)? {_SHOWN} to the public"
    rf"|{_LEAVE}( \w+){{0,6}} (required|needed|necessary|obtained) (in order )?(to|for|before) {_LOOKING}"
    rf"|(requires?|needs?|obtain)( \w+){{0,3}} {_LEAVE}( \w+){{0,4}} (to|before) {_LOOKING}"
    r"|do not (publish|display|release))\b|^(restricted|private)$"
    rf"|\b((available|accessible|viewable|open) (to|in|at|on)(?!.*\b(public|anyone|everyone|online)\b)"
    r"( \w+){0,8} (staff|faculty|students|members|affiliates|employees|subscribers|campus|reading room)"
    r"|(?<!no )(log ?in|sign ?in|password|authentication) (is )?required|dark archive|(be|is|are) withheld"
    r"|protected (by|under) (ferpa|hipaa)|culturally (sensitive|restricted)|secret sacred"
    r"|(men|women|initiates|u of \w+|university( \w+){0,3}) only$)\b"
    r"|c (14cb|16ec|f1cf)\b|\blizenzen rv ez\b"
)
_PURPOSES = (
    r"(private|personal|individual|study|scholarship|scholarly|research|teaching|education(al)?|academic|fair"
    r"|non ?commercial|non ?profit|non|criticism|review|uses?|purposes?|only|the|of|for|and|or)"
)
# The same words where they are denied, or are about a firm, or about what a reader may do with a copy.
_NOT_CLOSING = re.compile(
    r"\b(no|not|non|without|never) (longer |under |contain |contain any )?"
    r"(closed|confidential|embargo\w*|protected health|personally identifiable)"
    rf"|\bno {_LEAVE}|\bnot (required|needed|necessary|limited to|restricted to)|\bclosed caption"
    r"|\b(?!(is|are|was|were|be|been|remains?|access|items?|files?|records?|materials?|collection|series)\b)"
    r"\w+ closed (down|its doors|in (\w+ )?[0-9]{4})(?! (until|to|by|at|for)\b)"
    rf"|\brestricted to( {_PURPOSES})+$"
)
_REUSE = re.compile(r"\b(publish(ed)?|publication|display(ed)?|post(ed)?)\b")
_WITHOUT_LEAVE = re.compile(rf"\bwithout( \w+){{0,6}} {_LEAVE}")
_BINDS_THE_LIBRARY = re.compile(r"\buntil\b|\bdonor.*\bonline|\bonline.*\bdonor")
# Copyright, licences, credit and reuse, by the start of a word, in English and in other European languages.
_OF_RIGHTS = re.compile(
    r"\b(copyright|copyleft|rights?\b|rightsstatements|li[cs]en[cszt]|lizenz|creative ?commons|cc ?(by|0)"
    r"|gnu\b|public ?domain|fair (use|dealing)|intellectual property|no (known )?restrictions|terms of use"
    r"|re ?us(e|ing)|reprodu|cop(y|ies|ied|ying)\b|publi(sh|cation)|quot|cit(e|ed|ation|ing)\b|credit"
    r"|attribut|acknowledg|courtesy|(non ?)?commercial|educational|personal use|private study"
    r"|(research|teaching|scholarly) (use|purpose)|(used?|reproduced) (with|by) permission"
    r"|\w*recht(e|en|lich)?\b|urheber|gemeinfrei|nutzung|publiek domein|droits?\b|domaine public|derechos"
    r"|direitos|diritti|dom[ií]nio p[uú]b|pubblico dominio|upphovsr|op+havsret|tekijänoikeu|praw[ao]\b"
    r"|domena publiczna|autorsk|szerzői)"
)
_OF_SEEING = re.compile(
    rf"\b({_LOOKING}(?<!\bsee)(?<!\bread)|only|restrict\w*|withh\w+|private|sensitive|suppress\w*|hidden)\b"
)
_TO_ALL = re.compile(rf"\bno {_LEAVE}|\bopen access\b|\bfree(ly)? (to use|available)|^uses? includ")
_HOLDER = re.compile(r"librar|biblio|archi[ve]|muse[eou]|universi|college|society|institut|trustees|press\b")
_LONGEST_NAME = 12


def means_open(wording: str) -> bool:
    """Return whether a statement on access plainly says that anyone may see the item."""
    rest, count = _OPEN_PHRASES.subn(" ", words_of(_OPEN_ADDRESSES.sub("open", wording)))
    return count > 0 and set(rest.split()) <= _PLAIN_WORDS


def is_open_licence(wording: str) -> bool:
    """Return whether a statement is only the name or address of a Creative Commons licence or mark."""
    return bool(_OPEN_LICENCE.fullmatch(words_of(wording)))


def words_of(text: str) -> str:
    """Return a text in lower case, without its punctuation."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def is_only_of_rights(wording: str) -> bool:
    """Return whether a statement on use is plainly open, a licence, a copyright notice or its holder's name.

    Beside such a sentence may stand any other that says nothing of seeing the item.
    """
    sentences = re.split(r"(?<=\w\w)\.\s|;", wording)
    others = [one for one in sentences if not _is_of_rights(one)]
    if any(_OF_SEEING.search(words_of(one)) for one in others):
        return False
    return len(others) < len(sentences) or _is_a_holder(wording)


def _is_of_rights(sentence: str) -> bool:
    words = words_of(sentence)
    is_marked = speaks_of_copyright(sentence) or "(c)" in sentence.lower()
    is_marked = is_marked or is_open_licence(sentence)
    return is_marked or bool(_OF_RIGHTS.search(words) or _TO_ALL.search(words)) or means_open(sentence)


def _is_a_holder(wording: str) -> bool:
    """A name has capitals, but for its short words."""
    words = re.findall(r"[^\W_]+", wording)
    is_a_name = len(words) <= _LONGEST_NAME and not any(word.islower() and word[3:] for word in words)
    return is_a_name and bool(_HOLDER.search(wording.lower()))


def means_closed(wording: str) -> bool:
    """Return whether a statement on use or copyright says that some may not see the item."""
    is_of_copyright = speaks_of_copyright(wording)
    # The stop of an initial or of "Dr." ends no sentence.
    for sentence in map(words_of, re.split(r"(?<=\w{4})\.\s|;", wording)):
        if may_close(sentence, is_of_copyright):
            return True
        if _WITHOUT_LEAVE.search(sentence) and not _BINDS_THE_LIBRARY.search(sentence):
            sentence = _REUSE.sub("reuse", sentence)
        if _CLOSING.search(_NOT_CLOSING.sub("", sentence)):
            return True
    return False
