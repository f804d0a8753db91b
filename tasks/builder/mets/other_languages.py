"""Whether a statement on use or copyright that is not in English may limit who sees its item."""

import re
import unicodedata

# All are written without accents. They are German, Dutch, French, Spanish, Portuguese, Italian, the
# Scandinavian languages, Finnish, Polish, Czech and Hungarian, mostly in that order.
_CLOSED = (
    r"gesperrt\w*|sperr(frist|vermerk)\w*|schutzfrist bis|(streng )?vertraulich\w*"
    r"|unter verschluss|lesesaal\w*"
    r"|(zugang|zugriff)s?(be|ein)schrank\w*|nicht (offentlich|einsehbar|zuganglich)|dienstgebrauch"
    r"|kein (\w+ )?zug(ang|riff)|nicht frei (zuganglich|verfugbar)|lese(platz|terminal)\w*|moving ?wall"
    r"|vor ort|hausintern\w*|(hochschul|campus|universitats|uni|haus|bibliotheks|instituts)netz\w*|intranet"
    r"|(nur|ausschlie\w+)( \w+){0,2} (in|im|an|am|innerhalb|uber|aus)( \w+){0,3} "
    r"(\w*(rechner|terminal|arbeitspl|raume|gebaude|bibliothek)\w*|pcs?|hause?|netz|archivs?)"
    r"|(freigabe|freischaltung|freigegeben|zuganglich|verfugbar|einsehbar|online|frei)( erst)? ab"
    r"|lizenzpflichtig\w*|(60e|52b)( \w+){0,4} urhg"
    r"|vertrouwelijk\w*|(niet|beperkt) (openbaar|toegankelijk|raadpleegbaar)|(studie|lees)zaal|gesloten tot"
    r"|confidentiel\w*|incommunicable|non (communicable|consultable)|communicable (a partir|en|apres)"
    r"|salle de lecture|(sur|par) derogation|sous scelles|sur place"
    r"|confidencia(l|is|les)|sigilo\w*|sala de (lectura|consulta|leitura|investigadores)|cerrado hasta"
    r"|fechado ate|confidenzial\w|(documento|materiale|fascicolo) riservato|non consultabil\w"
    r"|sala (di )?(studio|lettura|consultazione)|secretat\w|in sede"
    r"|sekretess\w*|konfidenti\w+|fortrolig\w*|klausulert|taushetsplikt|l(a|æ|e)se?sal\w*|sparrad|sperret"
    r"|salassa|salainen|luottamuksellinen|kayttorajoit\w+|lukusali\w*"
    r"|poufn\w+|tajn[eya]|utajnion\w+|czytelni\w*|niedostepn\w+|duvern\w+|nepristupn\w+|(studov|badatel)n\w+"
    r"|bizalmas|zarolt|titkos|olvasoterem\w*"
)
_ACCESS = (
    r"(zug[ar]\w+|einsicht\w*|anzeige|ansicht|abruf\w*|einseh\w+|toegang\w*|toegankelijk|inzage|raadple\w+"
    r"|acces|accessible|acceso"
    r"|accesible|acesso|acessivel|accesso|accessibile|consulta\w*|communica(tion|ble)|visualiza\w+|disponib\w+"
    r"|verfugbar|beschikbaar|[at]\w{1,3}gang|atkomst|tilg\w+lig|tillganglig|paasy|dostep\w*|pristup\w*"
    r"|hozzafer\w+)"
)
_LIMITED = (
    r"(nur|ausschlie\w+|\w*(be|einge)schrankt\w*|genehmigung|autorisierung|anmeldung|registrierung|antrag"
    r"|alleen|uitsluitend|beperkt\w*|toestemming"
    r"|restreinte?|reservee?|limitee?|interdite?|uniquement|seulement|autorisation|restringid[oa]|restrit[oa]"
    r"|reservad[oa]|limitad[oa]|solo|solamente|unicamente|apenas|somente|autoriza(cion|cao)|riservat[oa]"
    r"|limitat[oa]|autorizzazione|endast|kun|bare|begr\w{1,2}ns\w+|rajoitettu|vain|tylko|wyłacznie"
    r"|ograniczon\w+|pouze|omezen\w*|csak|korlatozott)"
)
_NOT = r"(nicht|keine?|niet|geen|ne|pas|nao|non|no (se|debe|puede|podra|publicar)|inte|ej|ikke|ei|nie|nem)"
_ONLINE = r"(online|internet\w*|en ligne|en linea|em linha|in rete|im netz|pa natet|verkossa)"
_READERS = (
    r"(mitarbeite\w+|angehorige\w*|mitglieder\w*|intern(e[nr]?|o|t)?|medewerkers|leden|personnel|membres"
    r"|miembros|membros|funcionarios|personale|campus\w*|pracownik\w+)"
)
_CLOSING = re.compile(
    rf"\b({_CLOSED}|{_ACCESS}( \w+){{0,4}} {_LIMITED}|{_LIMITED}( \w+){{0,6}} {_ACCESS}"
    rf"|{_NOT}( \w+){{0,5}} {_ONLINE}|{_LIMITED}( \w+){{0,3}} {_READERS}|us(o|age) intern[eo])\b"
)
# The same words where they are denied, or are about rights or about what a reader may do with a copy.
_NOT_CLOSING = re.compile(
    r"\b((keine|ohne|nicht mehr|nicht|non|sans|sin|sem|senza|niet|geen) "
    r"(gesperrt|sperr\w+|vertraulich|\w+schrank\w+|confiden\w+|vertrouwelijk|beperk\w+|autori\w+)"
    r"|(droits|derechos|direitos|diritti) r[ei]serva?\w+|non ?comm?erci\w+|nicht ?kommerziell\w*"
    r"|non (profit|exclusive)|uneingeschrankt\w*|unbeschrankt\w*"
    rf"|{_LIMITED}( \w+){{0,4}} "
    r"(privat\w*|prive\w*|privad\w+|wissenschaft\w+|educa[tc]i[vf]\w*|fines|fins))\b"
)
# Copyright, licence and the public domain, in Cyrillic, Greek, Hebrew, Arabic, Chinese, Japanese and Korean.
_OF_COPYRIGHT = re.compile(
    "прав|лиценз|ліценз|достояни|надбанн|δικαιωμ|αδεια|זכויות|حقوق"
    "|著作|版权|版權|저작|パブリック|公有"
    "|copyright|creative ?commons|cc.(by|0)|public domain|©"
)
_OF_ACCESS = re.compile(
    "доступ|закрыт|секрет|читальн|προσβασ|גישה|非公開|閲覧|館内|保密|仅限|僅限|비공개|열람"
)
_FEW_LETTERS = 3


def may_close(sentence: str, is_of_copyright: bool) -> bool:
    """Return whether a sentence, in lower case and unpunctuated, has closing words of a European language.

    One in another script than the Latin may close, unless its statement `is_of_copyright` and not of access.
    """
    bare = _without_accents(sentence)
    others = sum(one.isalpha() and not unicodedata.name(one, "").startswith("LATIN") for one in bare)
    if others >= _FEW_LETTERS and (_OF_ACCESS.search(bare) or not is_of_copyright):
        return True
    return bool(_CLOSING.search(_NOT_CLOSING.sub("", bare)))


def speaks_of_copyright(wording: str) -> bool:
    """Return whether a statement names a copyright, a licence or the public domain."""
    return bool(_OF_COPYRIGHT.search(_without_accents(wording.lower())))


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))
