"""What the model planner needs from a provider's message format, and from whatever carries the messages."""

import asyncio
import base64
import io
import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal, Protocol, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from nodkey.core.actions import Action
from nodkey.core.errors import Invalid
from nodkey.core.frame import Frame
from nodkey.core.strict_model import StrictModel
from nodkey.models.coordinates import CoordinateMap
from nodkey.models.file_parts import Part
from nodkey.models.prices import Price, Surcharge, TokenCounts

Json = dict[str, Any]
Shape = TypeVar("Shape", bound=BaseModel)
Role = Literal["planner", "reviewer"]

COMPUTER = "computer"
CONTEXT_FULL = "context_full"  # The code of the one PlannerError that a new conversation mends.
PIECE_BYTES = 64 * 1024


@dataclass(frozen=True)
class Call:
    id: str
    tool: str  # COMPUTER, or the name of one of Nodkey's own tools.
    arguments: Json
    safety_checks: tuple[Json, ...] = ()


@dataclass(frozen=True)
class Turn:
    items: Sequence[Json]  # The reply as it goes back into the history.
    text: str = ""
    calls: tuple[Call, ...] = ()
    paused: bool = False  # The model has more to say.


@dataclass(frozen=True)
class Result:
    call: Call
    text: str
    failed: bool = False
    image: Frame | None = None


class Dialect(Protocol):
    """A module that writes and reads one provider's messages. It does no I/O."""

    SDK: str  # The package whose client posts the requests. It is imported at first use.
    PRICES: dict[str, Price]  # By model.
    PATH: str  # Where requests are posted, under the base URL.
    IMAGE_SIZE: tuple[int, int]  # A screenshot is scaled to fit in this.
    MAX_IMAGES: int  # After this many, the conversation starts again from a summary.
    CACHE_WRITE_FACTOR: float  # Of the price of input.

    @property
    def SURCHARGE(self) -> Surcharge | None: ...

    def client(self, sdk: ModuleType, settings: Any, **options: Any) -> Any:
        """The SDK's asynchronous client. Here and below, `settings` is the provider's own table.

        A provider that borrows OpenAI's SDK must set `base_url`, or its requests go to OpenAI.
        """

    def request(self, settings: Any, history: Sequence[Json]) -> Json: ...

    def review_request(self, settings: Any, history: Sequence[Json]) -> Json:
        """A request with the reviewer's instructions, and no tools."""

    def opening(self, files: Sequence[Part]) -> list[Json]:
        """What goes before the history in every request, to give the model the task's files."""

    def extend(
        self, history: list[Json], results: Sequence[Result], text: str, screen: Frame, orders: str = ""
    ) -> None:
        """Add the answers to the last calls, any words for the model, and the screen as it is now.

        `orders` are what the operator has laid down so far. After the first message, they only repeat what was said.
        """

    def tokens(self, reply: Json) -> TokenCounts: ...

    def read(self, reply: Json) -> Turn:
        """Raises Invalid for a reply to throw away, and PlannerError for one that ends the conversation."""

    def words(self, reply: Json) -> str:
        """The text of a whole reply that holds no call. Raises as `read` does."""

    def translate(self, arguments: Json, coordinates: CoordinateMap) -> tuple[Action, ...] | str:
        """The actions of one computer call, or the answer to a call that needs none."""


class Service(StrictModel):
    """What is behind an endpoint."""

    provider: str
    price: Price
    thousandths: bool = False


class Endpoint(Protocol):
    service: Service

    async def send(self, history: Sequence[Json], role: Role = "planner") -> Json:
        """The provider's reply, unchecked. Raises PlannerError."""

    async def close(self) -> None: ...


def cost(dialect: Dialect, price: Price, tokens: TokenCounts) -> float:
    """The cost of one request, in dollars."""
    return price.of(tokens, dialect.CACHE_WRITE_FACTOR, dialect.SURCHARGE)


def checked(shape: type[Shape], value: object, name: str) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Invalid(f"{'.'.join(map(str, (name, *fault['loc'])))}: {fault['msg']}.") from None


def json_object(text: str | bytes, name: str) -> Json:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise Invalid(f"{name} is not a JSON object.")
    return value


async def serialise(body: Json) -> bytes:
    # json.dumps would hold the interpreter lock for all of several megabytes; iterencode lets go between strings.
    buffer = io.BytesIO()
    await asyncio.to_thread(buffer.writelines, map(str.encode, json.JSONEncoder().iterencode(body)))
    return buffer.getvalue()


@dataclass(frozen=True)
class _Pieces(httpx2.AsyncByteStream):
    content: bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for start in range(0, len(self.content), PIECE_BYTES):
            yield self.content[start : start + PIECE_BYTES]


async def upload_in_pieces(request: httpx2.Request) -> None:
    """A client's request hook. Each layer below it would make its own copy of a whole body."""
    request.stream = _Pieces(request.content)


def words_alone(turn: Turn) -> str:
    if turn.calls or turn.paused:
        raise Invalid("It was not an answer in words.")
    return turn.text


def base64_jpeg(frame: Frame) -> str:
    return base64.b64encode(frame.jpeg).decode()


def data_url(frame: Frame) -> str:
    return f"data:image/jpeg;base64,{base64_jpeg(frame)}"
