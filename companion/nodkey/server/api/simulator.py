"""The simulated buttons. These routes exist only in the demo."""

from typing import Any, Literal

from fastapi import APIRouter

from nodkey.server.site import OPERATORS_ONLY, Simulator


def router(simulator: Simulator) -> APIRouter:
    routes = APIRouter(prefix="/sim", dependencies=OPERATORS_ONLY, include_in_schema=False)

    @routes.get("/host")
    async def host() -> dict[str, Any]:
        return await simulator.host()

    @routes.post("/{button}")
    async def press(button: Literal["arm", "stop"]) -> dict[str, str]:
        await simulator.press(button)
        return {"pressed": button}

    return routes
