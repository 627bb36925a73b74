"""Excel's format codes (ECMA-376 part 1, 18.8.31), as far as they show a value in one way that can be told."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

Moment = date | time | timedelta

SIGNIFICANT_DIGITS = 15  # A spreadsheet keeps no more.
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_DIGITS = ("0", "#", "?")
_SYSTEM_FORMATS = re.compile(r"\[\$-(F[48]00|x-sys)", re.IGNORECASE)
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)  # Room for any float.


def has_lost_digits(value: float | Moment) -> bool:
    return isinstance(value, int | float) and abs(value) >= 10**SIGNIFICANT_DIGITS


def plain_number(value: float, point: str) -> str:
    number = Decimal(f"{value:.{SIGNIFICANT_DIGITS}g}")
    return (f"{number.normalize():E}" if has_lost_digits(value) else f"{number:f}").replace(".", point)


def formatted_number(value: float, code: str, point: str) -> str | None:
    """None if the code is not understood. `point` is the decimal sign, which the reader's region sets."""
    sections = _sections(code)
    if not sections:
        return None
    section = 1 if value < 0 and sections[1:] else 2 if value == 0 and sections[2:] else 0
    tokens = sections[section]
    sign = "-" if value < 0 and section == 0 else ""
    if has_lost_digits(value):
        return plain_number(value, point)
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        shown = [
            plain_number(abs(value), point) if each.lower() in ("general", "@") else _literal(each) for each in tokens
        ]
        return None if None in shown else sign + "".join(filter(None, shown)).strip()
    dot = tokens.index(".") if "." in tokens else places[-1] + 1
    if tokens[places[-1] + 1 : places[-1] + 2] == (",",):  # It counts in thousands.
        return None
    number = Decimal(f"{abs(value):.{SIGNIFICANT_DIGITS}g}").scaleb(2 * tokens.count("%"))
    decimals = sum(place > dot for place in places)
    number = number.quantize(Decimal(1).scaleb(-decimals), context=_EXACT)
    whole, _, fraction = f"{number:f}".partition(".")
    whole = whole.lstrip("0").zfill(tokens[:dot].count("0"))
    fraction = fraction.rstrip("0").ljust(tokens[dot:].count("0"), "0")
    if "," in tokens:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", "," if point == "." else ".", whole)

    # Digits fill their places outwards from the point, and the first place takes all that are left.
    filled = {dot: point} if "." in tokens else {}
    for place in reversed([place for place in places if place < dot]):
        filled[place], whole = whole[-1:], whole[:-1]
    filled[min(filled)] = whole + filled[min(filled)]
    filled |= {place: fraction[index : index + 1] for index, place in enumerate(each for each in places if each > dot)}
    shown = [filled.get(place, "" if token == "," else _literal(token)) for place, token in enumerate(tokens)]
    return None if None in shown else (sign if number else "") + "".join(filter(None, shown)).strip()


def formatted_moment(value: Moment, code: str) -> str | None:
    """None if the reader's region or language has a say, as in a month's name or a bare slash."""
    sections = _sections(code)
    if not sections or _SYSTEM_FORMATS.search(code):
        return None
    tokens = [token if token[0] in '"\\' else token.lower() for token in sections[0]]
    moment = _as_datetime(value)
    hours = (moment - datetime.min) // timedelta(hours=1)
    units = [
        (place, token.strip("[")[0]) for place, token in enumerate(tokens) if re.fullmatch(r"\[?[ymdhs]+\]?", token)
    ]
    fields = {"yyyy": moment.year, "yy": moment.year % 100, "m": moment.month, "d": moment.day, "s": moment.second}
    fields["h"] = (moment.hour - 1) % 12 + 1 if "am/pm" in tokens else moment.hour
    filled = {place: "AM" if moment.hour < 12 else "PM" for place, token in enumerate(tokens) if token == "am/pm"}
    for index, (place, unit) in enumerate(units):
        token = tokens[place]
        is_minutes = unit == "m" and (
            (index and units[index - 1][1] == "h") or "s" in dict(units[index + 1 : index + 2]).values()
        )
        if token in ("[h]", "[hh]") and not isinstance(value, date):
            filled[place] = f"{hours:0{len(token) - 2}}"
        elif token in fields or token in ("mm", "dd", "hh", "ss"):
            filled[place] = f"{moment.minute if is_minutes else fields.get(token, fields.get(unit)):0{len(token)}}"
        else:
            return None
    shown = [filled.get(place, token if token in ".," else _literal(token)) for place, token in enumerate(tokens)]
    return None if None in shown or not units else "".join(filter(None, shown)).strip()


def plain_moment(value: Moment, day_format: str) -> str:
    moment = _as_datetime(value)
    hours = moment.hour if isinstance(value, date) else (moment - datetime.min) // timedelta(hours=1)
    clock = f"{hours:02}:{moment:%M:%S}".removesuffix(":00")
    if not isinstance(value, date):
        return clock
    day = day_format.format(year=moment.year, month=moment.month, day=moment.day)
    return day if clock == "00:00" else f"{day} {clock}"


def _as_datetime(value: Moment) -> datetime:
    """To the nearest second. A time or a duration counts from `datetime.min`."""
    match value:
        case datetime():
            moment = value
        case date():
            moment = datetime.combine(value, time())
        case time():
            moment = datetime.combine(date.min, value)
        case timedelta():
            moment = datetime.min + value
    return (moment + timedelta(seconds=0.5)).replace(microsecond=0)


@lru_cache(maxsize=256)
def _sections(code: str) -> tuple[tuple[str, ...], ...]:
    """For positive numbers, negative ones and zero. There are none if the code is unknown or has conditions."""
    if not code or re.search(r"\[[<>=]", code):
        return ()
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return tuple(tuple(section) for section in sections if section[-1:] != ["@"] or section is sections[0])


def _literal(token: str) -> str | None:
    """What a token that stands for no part of the value shows. None for one that is not understood."""
    if token[0] in '"\\':
        return re.sub(r"\s", " ", token[1:].removesuffix('"') if token[0] == '"' else token[1:])
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]  # A currency, and then a locale.
    if token[0] in "[_*":  # A colour, or padding.
        return ""
    return None if token.isalnum() or token in "/.,#?@" else re.sub(r"\s", " ", token)
