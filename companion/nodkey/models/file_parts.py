"""A task's files as every model reads them: words and pictures in order, framed as information."""

import json
from collections.abc import Sequence

from nodkey.core.frame import Frame
from nodkey.core.task_file import TaskFile
from nodkey.models import prompts

Part = str | Frame


def parts_of(files: Sequence[TaskFile]) -> list[Part]:
    parts: list[Part] = []
    for number, file in enumerate(files, 1):
        heading = f"File {number} of {len(files)}, named {_quoted(file.name)},"
        if file.picture:
            parts += [f"{heading} is this picture. It is not the screen:", file.picture]
        else:
            parts.append(f"{heading} holds this text:\n{_quoted(file.text)}")
    return [*parts, prompts.FILES_END]


def _quoted(text: str) -> str:
    """Nothing in a JSON string can end it or begin a line. A local server would obey a token such as <|im_end|>."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")
