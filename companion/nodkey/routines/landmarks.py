"""Chooses text by which a screen will be known again: no numbers, nothing typed, and no noise from OCR."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from nodkey.core.actions import Box, Point
from nodkey.core.words import Word
from nodkey.policy.labels import meaning
from nodkey.routines import anchors, tones
from nodkey.routines.anchors import Line
from nodkey.routines.look import Look
from nodkey.scene.likeness import skeleton
from nodkey.screen import shapes

MAX_CHARACTERS = 60
_TELLING = 20  # More characters than this tell no more.
_SURE = 0.9
_LEAST_WINDOW = (320, 160)
_TITLE_LINES = 3  # From the top of a window to the foot of its title.
_MESSAGE_LINES = 3
_LEAST_MENUS = 3
_BAR = 6  # Levels by which a bar's ground differs from its window's.
_HEADING = 1.3  # Times the height of ordinary text.
_WORD = re.compile(r"""[*("'“„«»]?[^\W_](?:[\w'’.:-]*[^\W_])?[)"'”“«»]?[.,:;?!？]?|[-–—&]""")


class Landmarks:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = [*filter(None, values.values())]
        self.typed: set[str] = set()

    def note_typing(self, text: str) -> None:
        self.typed |= {skeleton(word) for word in text.split()}

    def holds_a_value(self, text: str) -> bool:
        return any(skeleton(value) in skeleton(text) for value in self._values)

    def values_in(self, lines: Iterable[Line]) -> list[Word]:
        """Each parameter's value where it stands, spelt as it was given."""
        among = list(lines)
        return [Word(value, found.box, 1) for value in self._values for found in anchors.matches(among, value)]

    def phrases(self, look: Look, lines: Iterable[Line], with_values: bool = False) -> list[Word]:
        found: list[Word] = []
        for cell in (cell for line in lines for cell in anchors.cells(line)):
            if cell[-1].text.endswith(("..", "…")) and len(cell) > 2:  # The cell is cut to fit, and not always there.
                continue
            values = self.values_in([cell])
            words = (next((v for v in values if v.box.contains(word.box.centre)), word) for word in cell)
            lasts = {
                word: with_values if word in values else self._is_lasting(look, word, with_values) for word in words
            }
            for lasting, group in groupby(lasts, lasts.get):
                phrase = anchors.without_icons([*group])
                while len(anchors.joined(phrase).text) > MAX_CHARACTERS and len(phrase) > 1:
                    phrase = phrase[:-1]
                whole = anchors.joined(phrase)
                if lasting and anchors.is_worded(whole.text) and len(whole.text) <= 2 * MAX_CHARACTERS:
                    found.append(whole)
        return found

    def of_window(self, look: Look, window: Box) -> list[Word]:
        """A dialog's message; of anything else its title, a bar beneath that, and its heading."""
        rows = look.within(window)
        if window in look.certain_dialogs:
            said = [self.phrases(look, [row], with_values=True) for row in rows[:-1]]
            return [self._best(row) for row in said if row][:_MESSAGE_LINES]
        top = panel(look) if window == look.whole else None
        if top:  # The panel says little about the window in front.
            rows = look.within(window._replace(y=top.height))
        by_row = (self.phrases(look, [row]) for row in rows)
        tops = [self._best(phrases) for phrases in by_row if phrases]
        bars = [top for top in tops[1:2] if _is_in_a_bar(look, top.box, window)]
        # Menus are the same in every window, and would be many more words to misread.
        named = [bar for bar in bars if sum(meaning(word).harmless for word in bar.text.split()) < _LEAST_MENUS]
        chosen = [*tops[:1], *named]
        if window == look.whole and not bars:
            large = (top for top in tops if top.box.height >= _HEADING * look.line_height)
            chosen += [top for top in large if top.text[0].isupper()][:1]
        return [*dict.fromkeys(chosen)]

    def new(self, look: Look, window: Box, earlier: Sequence[Sequence[Line]]) -> list[Word]:
        """What none of the earlier screens showed, not even misread. The most telling comes first."""
        seen = [skeleton(anchors.joined(line).text) for lines in earlier for line in lines]
        found = [
            phrase
            for phrase in self.phrases(look, look.within(window))
            if not all(any(skeleton(word) in line for line in seen) for word in re.findall(r"\w+", phrase.text))
        ]
        return sorted(found, key=lambda phrase: -phrase.box.height * min(len(phrase.text), _TELLING))

    def _best(self, phrases: Sequence[Word]) -> Word:
        return max(phrases, key=lambda phrase: (self.holds_a_value(phrase.text), len(phrase.text)))

    def _is_lasting(self, look: Look, word: Word, in_a_message: bool) -> bool:
        letters = sum(map(str.isalpha, word.text))
        key = skeleton(word.text)
        if word.confidence < _SURE or look.is_passing(word.box) or not _WORD.fullmatch(word.text):
            return False
        # A quoted word names the file or program of the day.
        if not in_a_message and set(word.text) & set(anchors.QUOTES):
            return False
        # A caret beside a word is read as one more letter, and a saved file's name gains an ending.
        typed = {key, key[:-1], skeleton(word.text.rpartition(".")[0])} & self.typed
        lone = letters == 1 and word.text != "a"
        numeric = not anchors.is_worded(word.text) and any(map(str.isdigit, word.text))
        return not (typed or lone or numeric or self.holds_a_value(word.text))


def panel(look: Look) -> Box | None:
    """A desktop's bar along the top, which is known by its clock."""
    strip = look.whole._replace(height=2 * look.line_height)
    clocks = (word.box for line in look.within(strip) for word in line if re.fullmatch(r"\d\d?(:\d\d)+", word.text))
    return next((strip._replace(height=clock.y + clock.height) for clock in clocks), None)


def has_a_title_bar(look: Look, box: Box) -> bool:
    return _top_stands_out(look, box, box)


def window_at(look: Look, point: Point) -> Box:
    """The outermost box around the point that has a title and stands out. A maximised window has none."""
    margin = look.line_height // 2
    for box in look.outlines:
        large = box.width >= _LEAST_WINDOW[0] and box.height >= _LEAST_WINDOW[1]
        if large and box.contains(point) and box.y > margin and box.width < look.whole.width - _title_height(look):
            title = (word for line in look.within(box._replace(height=_title_height(look))) for word in line)
            above = box._replace(y=box.y - margin, height=margin // 2 + 1)
            if any(anchors.is_worded(word.text) for word in title) and _top_stands_out(look, box, above):
                return box
    return look.whole


def _title_height(look: Look) -> int:
    return _TITLE_LINES * look.line_height


def _top_stands_out(look: Look, box: Box, against: Box) -> bool:
    top = box._replace(height=look.line_height)
    return abs(tones.ground(look.luma, top) - tones.ground(look.luma, against)) > shapes.GROUND


def _is_in_a_bar(look: Look, text: Box, window: Box) -> bool:
    ground = tones.ground(look.luma, text._replace(x=window.x, width=window.width))
    return text.y < window.y + 2 * _title_height(look) and abs(ground - tones.ground(look.luma, window)) > _BAR
