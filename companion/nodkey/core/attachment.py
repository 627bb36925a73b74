"""A file that comes with a request."""

import base64
import binascii
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from nodkey.core.plain import plain
from nodkey.core.strict_model import StrictModel

MAX_FILE_BYTES = 10_000_000
MAX_FILE_NAME = 255


def _decoded(written: object) -> bytes:
    if not isinstance(written, str):
        raise ValueError("give the file's bytes in base64, as a string")
    try:
        content = base64.b64decode("".join(written.split()), validate=True)  # The `base64` command breaks its lines.
    except (binascii.Error, ValueError):
        raise ValueError("this is not base64") from None
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"a file may have at most {MAX_FILE_BYTES // 10**6} MB")
    return content


class Attachment(StrictModel):
    name: Annotated[str, Field(min_length=1, max_length=MAX_FILE_NAME), AfterValidator(plain)]
    content: Annotated[
        bytes,
        BeforeValidator(_decoded),
        WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
        Field(repr=False),
    ]
