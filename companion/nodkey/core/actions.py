"""What a planner, an agent or the operator can ask for. Coordinates are pixels of the captured frame."""

from typing import Annotated, Any, Final, Literal, NamedTuple, assert_never

from pydantic import AfterValidator, Field, SecretStr, TypeAdapter, ValidationError

from nodkey.core.errors import Invalid
from nodkey.core.plain import normalise
from nodkey.core.strict_model import StrictModel

MAX_BATCH = 50
MAX_TEXT = 10_000
MAX_DOES = 120
MAX_HOLD_SECONDS = 10
MAX_WAIT_SECONDS = 300
HIDDEN: Final = "(hidden text)"

Point = tuple[int, int]
Pixel = Annotated[int, Field(strict=True, ge=0, le=16_383)]
Span = Annotated[int, Field(strict=True, ge=1, le=16_384)]
Notches = Annotated[int, Field(strict=True, ge=-100, le=100)]
Chord = Annotated[str, Field(min_length=1, max_length=80)]
Modifiers = Annotated[tuple[Chord, ...], Field(max_length=4, fail_fast=True)]
Expected = Annotated[str, Field(pattern=r"\S", max_length=200)]
MouseButton = Literal["left", "right", "middle", "back", "forward"]
ActionKind = Literal["click", "move", "drag", "scroll", "button", "type", "secret", "key", "hold", "wake"]
ConsequenceKind = Literal["deletes", "overwrites", "sends", "pays", "installs", "grants", "runs", "power"]
Does = Annotated[str, Field(pattern=r"\S", max_length=MAX_DOES)]


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def centre(self) -> Point:
        return self.x + self.width // 2, self.y + self.height // 2

    def contains(self, point: Point) -> bool:
        return self.x <= point[0] < self.x + self.width and self.y <= point[1] < self.y + self.height


class Declared(StrictModel):
    """The proposer's own word on what its action does. It can raise the risk, and never lowers it."""

    does: Does | None = Field(
        None, exclude_if=lambda does: does is None, description="What it does and to what, in words for the owner."
    )
    consequence: ConsequenceKind | None = Field(
        None, exclude_if=lambda kind: kind is None, description="Only on the very action that brings one about."
    )

    def declaration(self) -> dict[str, Any]:
        return {"does": self.does, "consequence": self.consequence}


class Input(Declared):
    expect: Expected | None = Field(
        None,
        exclude_if=lambda expect: expect is None,
        description="For a pointer action, the whole label under it. For keys, text that must be on the screen. "
        "Every digit and sign counts. A batch's later action waits 5 s for that. If it is not so, nothing is sent and "
        "the outcome is `changed`.",
    )


class Pointed(Input):
    x: Pixel
    y: Pixel


class Click(Pointed):
    type: Literal["click"] = "click"
    button: MouseButton = "left"
    count: Annotated[int, Field(strict=True, ge=1, le=3)] = 1
    modifiers: Modifiers = ()


class Move(Pointed):
    type: Literal["move"] = "move"


class Drag(Pointed):
    """Press at (x, y), pass through `via`, and release at (to_x, to_y)."""

    type: Literal["drag"] = "drag"
    to_x: Pixel
    to_y: Pixel
    via: Annotated[tuple[tuple[Pixel, Pixel], ...], Field(max_length=50, fail_fast=True)] = ()
    button: MouseButton = "left"
    modifiers: Modifiers = ()


class Scroll(Pointed):
    """Turn the wheels by whole notches. Positive is right and down."""

    type: Literal["scroll"] = "scroll"
    dx: Notches = 0
    dy: Notches = 0
    modifiers: Modifiers = ()


class Button(Pointed):
    """Press or release a mouse button, which stays so between actions."""

    type: Literal["button"] = "button"
    button: MouseButton = "left"
    down: Annotated[bool, Field(strict=True)]


class Type(Input):
    type: Literal["type"] = "type"
    text: Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]


class Secret(Input):
    """Type a value that the owner stored under this name."""

    type: Literal["secret"] = "secret"
    name: Annotated[str, Field(min_length=1, max_length=64)]


def one_line(secret: SecretStr) -> SecretStr:
    text = normalise(secret.get_secret_value())
    if not text:
        raise ValueError("a secret cannot be empty")
    if "\n" in text or "\t" in text:
        raise ValueError(
            "a secret is one line of text, with no tab: the card could not show that it presses those keys"
        )
    return SecretStr(text)


class HiddenText(Secret):
    """Text that the owner types by hand and no card or record shows. No request can name this kind."""

    name: Literal["(hidden text)"] = HIDDEN
    text: Annotated[SecretStr, Field(exclude=True, max_length=MAX_TEXT), AfterValidator(one_line)]


class Key(Input):
    type: Literal["key"] = "key"
    keys: Chord
    repeat: Annotated[int, Field(strict=True, ge=1, le=100)] = 1


class Hold(Input):
    type: Literal["hold"] = "hold"
    keys: Chord
    seconds: Annotated[float, Field(strict=True, gt=0, le=MAX_HOLD_SECONDS)]


class Wake(Input):
    """Wake a sleeping target with a tap of Shift."""

    type: Literal["wake"] = "wake"


class Choose(Declared):
    """Click the item with this label in the open menu or dialog, which an earlier action of the batch may open."""

    type: Literal["choose"] = "choose"
    label: Expected
    submenu: Annotated[bool, Field(strict=True, description="It opens a submenu, so it is only pointed at.")] = False

    def at(self, point: Point) -> Click | Move:
        return (Move if self.submenu else Click)(x=point[0], y=point[1], expect=self.label, **self.declaration())


class Wait(StrictModel):
    type: Literal["wait"] = "wait"
    seconds: Annotated[float, Field(strict=True, ge=0, le=MAX_WAIT_SECONDS)] = 1


class Screenshot(StrictModel):
    type: Literal["screenshot"] = "screenshot"


class Zoom(StrictModel):
    type: Literal["zoom"] = "zoom"
    x: Pixel
    y: Pixel
    width: Span
    height: Span

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)


PointerAction = Click | Move | Drag | Scroll | Button
KeyboardAction = Type | Secret | Key | Hold | Wake
InputAction = PointerAction | KeyboardAction
PassiveAction = Wait | Screenshot | Zoom
Action = Annotated[InputAction | Choose | PassiveAction, Field(discriminator="type")]
# Without fail_fast, pydantic describes every wrong item before it looks at the length.
Batch = Annotated[tuple[Action, ...], Field(min_length=1, max_length=MAX_BATCH, fail_fast=True)]

_ACTION: TypeAdapter[Action] = TypeAdapter(Action)


class InvalidAction(Invalid):
    def __init__(self, index: int, cause: Invalid) -> None:
        super().__init__(f"Action {index + 1}: {cause.message}", code=cause.code)
        self.index = index
        self.cause = cause.message


def parse_action(fields: object) -> Action:
    try:
        return _ACTION.validate_python(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Invalid(f"Invalid action: {'.'.join(map(str, fault['loc'])) or 'type'}: {fault['msg']}.") from None


def points(action: Action) -> tuple[Point, ...]:
    """Every position that the action names, in the order that the pointer visits them."""
    match action:
        case Drag():
            return (action.x, action.y), *action.via, (action.to_x, action.to_y)
        case Click() | Move() | Scroll() | Button():
            return ((action.x, action.y),)
        case Type() | Secret() | Key() | Hold() | Wake() | Choose() | Wait() | Screenshot() | Zoom():
            return ()
        case _:
            assert_never(action)
