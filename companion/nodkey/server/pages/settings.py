"""The pages that edit settings, rules and secrets, and the one that waits for a press of ARM."""

import asyncio
import json
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from nodkey.access.presses import WAIT_SECONDS
from nodkey.config.all_settings import OWN_FILE, POLICY, AllSettings
from nodkey.config.editing.drafts import Edit
from nodkey.config.editing.editor import OVERTAKEN, Answer
from nodkey.config.tomltext import Location
from nodkey.config.tree import Json, schema_at, shown, value_at
from nodkey.config.wording import rule_in_words
from nodkey.core.caller import Caller
from nodkey.core.errors import Conflict, Invalid, NotFound
from nodkey.core.setting_names import label
from nodkey.server.notify import notify_once
from nodkey.server.pages.access import address
from nodkey.server.pages.fields import (
    as_they_were,
    edit_from,
    faults_by_label,
    fields_of,
    holds_tables,
    layouts_by_system,
    patch_at,
)
from nodkey.server.pages.forms import done, form, go_to, long_page, page
from nodkey.server.site import OPERATORS_ONLY, Operator, Site, TheSite

MAX_ENTRIES_SHOWN = 500
KEPT_BY_A_RUN = ("limits", "planner", "target")

router = APIRouter(dependencies=OPERATORS_ONLY)

Back = Annotated[str, Query(pattern=r"^/setup[!-~]*$")]


async def _table(at: Annotated[list[str], Query(default_factory=list, max_length=8)]) -> Location:
    table: Location = ()
    for part in at:
        is_list = schema_at(table).get("type") == "array"
        table += (int(part) if is_list and part.isdecimal() and len(part) < 9 else part,)
        if not holds_tables(table) or is_list != isinstance(table[-1], int):
            raise NotFound("The settings have no such table.")
    return table


TableAt = Annotated[Location, Depends(_table)]


def link(table: Location, route: str = "/setup/settings") -> str:
    return f"{route}?{urlencode([('at', part) for part in table])}"


def form_page(request: Request, site: Site, name: str, /, **values: object) -> Response:
    answers = {answer: answer in request.query_params for answer in ("saved", "unchanged")}
    faults = {"faults": site.live.faults, "restorable": site.live.restorable}
    return page(request, f"settings/{name}.html", **faults, **answers, label=label, **values)


async def apply(site: Site, caller: Caller, edit: Edit, back: str) -> Response:
    with faults_by_label():
        return _go_on(await site.editor.change(caller, edit), back)


def _go_on(answer: Answer, back: str) -> Response:
    if isinstance(answer, str):
        return go_to(_telling(back, answer))
    return _to_confirmation(answer.id, back)


def _to_confirmation(id: str, back: str) -> Response:
    return go_to(f"/setup/confirm?{urlencode({'id': id, 'back': back})}")


def _telling(back: str, answer: str) -> str:
    return f"{back}{'&' if '?' in back else '?'}{answer}"


def _above(table: Location) -> Location:
    """A list has no page of its own, and nor do the profiles."""
    above = table[:-1]
    return above if "properties" in schema_at(above) else above[:-1]


@router.get("/setup/settings")
async def show(request: Request, site: TheSite, table: TableAt) -> Response:
    tree = await site.editor.read()
    if table == ("secrets",):
        return form_page(request, site, "secrets", names=[*tree["secrets"]])
    schema = schema_at(table)
    if "properties" not in schema:
        raise NotFound("The settings have no such table.")
    within = [(*table, key) for key in schema["properties"] if holds_tables((*table, key))]
    optional = bool(table) and ("anyOf" in schema or _above(table) != table[:-1])
    fields = fields_of(tree, table)
    stored = value_at(tree, table)
    built_in = await asyncio.to_thread(_built_in, table)
    return form_page(
        request,
        site,
        "table",
        table=table,
        above=_above(table),
        fields=fields,
        was=as_they_were(fields),
        tables=[each for each in within if "properties" in schema_at(each)],
        lists={each: _entries(tree, each) for each in within if schema_at(each)["type"] == "array"},
        profiles=[*tree["policy"]["profiles"]],
        choices=_choices(tree, table),
        layouts=await asyncio.to_thread(layouts_by_system) if table == ("target",) else {},
        removable=json.dumps(stored) if optional and stored not in (None, built_in) else "",
        built_in=built_in is not None,
        overridden=site.editor.why_overridden(str(table[0])) if table else "",
        for_next_run=site.runs.looping and bool(table) and table[0] in KEPT_BY_A_RUN,
        link=link,
        rule_in_words=rule_in_words,
    )


def _built_in(table: Location) -> Json | None:
    """The table as it is with no policy.toml, if it is a built-in profile."""
    is_profile = table[:-1] == ("policy", "profiles")
    return value_at(shown(AllSettings().with_file(POLICY, "")), table) if is_profile else None


def _choices(tree: Json, table: Location) -> dict[str, dict[str, str]]:
    """For each key that is any text to the schema, but must be one of a list: its values, with their titles."""
    return {"default": {name: name for name in tree["policy"]["profiles"]}} if table == ("policy",) else {}


def _entries(tree: Json, location: Location) -> tuple[list[Json], int]:
    entries = value_at(tree, location) or []
    return entries[:MAX_ENTRIES_SHOWN], len(entries)


@router.post("/ui/settings")
async def save(request: Request, site: TheSite, caller: Operator, table: TableAt) -> Response:
    back = link(_above(table) if table and isinstance(table[-1], int) else table)
    return await apply(site, caller, edit_from(table, await form(request)), back)


@router.post("/ui/settings/remove")
async def remove(request: Request, site: TheSite, caller: Operator, table: TableAt) -> Response:
    was = (await form(request)).get("was")

    def edit(tree: Json) -> Json:
        if not table or json.dumps(value_at(tree, table)) != was:
            raise Conflict(OVERTAKEN)
        return patch_at(tree, table, None)

    return await apply(site, caller, edit, link(_above(table)))


@router.post("/ui/settings/put-back")
async def put_back(site: TheSite, caller: Operator, file: str = "") -> Response:
    table = tuple(key for key, name in OWN_FILE.items() if name == file)
    return _go_on(await site.editor.put_back(caller, file), link(table))


@router.post("/ui/settings/notify")
async def try_notifying(request: Request, site: TheSite) -> Response:
    if not site.settings.notify:
        raise Conflict("Save an ntfy address first.")
    await notify_once(site, site.settings.notify, address(request), "This is a test")
    return done("ntfy has taken it. If it does not reach your phone, check the topic in the ntfy app.")


@router.post("/ui/settings/profile")
async def new_profile(request: Request) -> Response:
    return go_to(link(("policy", "profiles", _name(await form(request)))))


@router.post("/ui/settings/secret")
async def secret(request: Request, site: TheSite, caller: Operator) -> Response:
    fields = await form(request)
    name = _name(fields) if "value" in fields else fields.get("name", "")  # With no value, it is removed.
    patch = {"secrets": {name: fields.get("value")}}
    return await apply(site, caller, lambda _: patch, link(("secrets",)))


def _name(fields: dict[str, str]) -> str:
    name = fields.get("name", "").strip()
    if not 0 < len(name) <= 64:
        raise Invalid("Give a name of up to 64 characters.")
    return name


@router.get("/setup/confirm")
async def confirm(request: Request, site: TheSite, caller: Operator, id: str = "", back: Back = "/setup") -> Response:
    asked = site.presses.latest if site.presses.latest and site.presses.latest.id == id else None
    if asked is None or asked.state == "confirmed":
        return RedirectResponse(_telling(back, "saved") if asked else back, 303)
    if asked.state == "waiting" and "x-waiting" in request.headers:
        return Response(status_code=204)
    values = {"seconds": WAIT_SECONDS, "simulated": bool(site.simulator), "query": request.url.query}
    may_repeat = asked.may_be_repeated_by(caller.id)
    return page(request, "settings/confirm.html", asked=asked, back=back, may_repeat=may_repeat, **values)


@router.post("/ui/settings/ask-again")
async def ask_again(site: TheSite, caller: Operator, id: str = "", back: Back = "/setup") -> Response:
    return _to_confirmation(site.presses.ask_again(id, caller.id).id, back)


@router.post("/ui/settings/withdraw")
async def withdraw(site: TheSite, caller: Operator, id: str = "", back: Back = "/setup") -> Response:
    if site.presses.waiting and site.presses.waiting.id == id:
        site.presses.withdraw(caller.id, f"{caller} withdrew it.")
    return _to_confirmation(id, back)  # That page says if the press came first.


@router.get("/setup/changes")
async def changes(request: Request, site: TheSite) -> Response:
    return long_page(request, "settings/changes.html", changes=await site.live.changes.latest())
