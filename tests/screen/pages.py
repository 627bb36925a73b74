"""A form rendered by Chromium in several looks, to be edited in known ways."""

import base64
import io
import shutil
from contextlib import contextmanager
from typing import NamedTuple

from PIL import Image
from playwright.sync_api import sync_playwright


class Look(NamedTuple):
    size: tuple[int, int]
    font: str
    paper: str
    ink: str
    button: str
    button_ink: str


LOOKS = {
    "small print": Look((1366, 768), "11px sans-serif", "#fff", "#000", "#e1e1e1", "#000"),
    "grey on grey": Look((1280, 720), "14px serif", "#e8e8e8", "#777", "#fafafa", "#666"),
    "firmware": Look((800, 600), "16px monospace", "#0000aa", "#ffff55", "#aa0000", "#fff"),
    "dark": Look((1024, 768), "13px monospace", "#1e1e1e", "#6a9955", "#3a3d41", "#ccc"),
    "garish": Look((1440, 900), "bold 15px sans-serif", "#e01010", "#20ffff", "#10c020", "#000"),
    "large": Look((1280, 1024), "26px sans-serif", "linear-gradient(#fdf6e3,#cfe3f5)", "#234", "#7030a0", "#fff"),
}

_BIN = (
    '<svg id="{}" width="1.2em" height="1.2em" viewBox="0 0 16 16" fill="none" stroke="currentColor" '
    'style="vertical-align:middle"><path d="M2 4h12M6 4V2h4v2M4 4l1 10h6l1-10M7 6v6M9 6v6"/></svg>'
)
_FORM = """
<style>
body {{ margin: 0; padding: 21px 27px; height: 100vh; box-sizing: border-box; font: {font}; background: {paper};
        color: {ink} }}
p {{ margin: 0 0 1em }}
button {{ font: inherit; padding: .4em 1em; border: 1px solid #888; background: {button}; color: {button_ink};
          vertical-align: top }}
.field {{ display: inline-block; box-sizing: border-box; width: 14em; height: 1.9em; padding: .3em;
          border: 1px solid {ink}; vertical-align: middle }}
#caret {{ display: inline-block; width: 1px; height: 1.1em; background: {ink}; vertical-align: top }}
nav span {{ margin-right: 1.1em }}
</style>
<nav><p><span id="file">File</span><span id="remove">Remove user</span><span id="help">Help</span></p></nav>
<p>Pay <span id="amount">1,368.50</span> to <span id="payee">Miller</span>, account 40 5518</p>
<p><span class="field" id="filled"><span id="typed">Rent</span><span id="caret"></span></span></p>
<p>Card number <span class="field" id="beside"></span> <span class="field" id="second"></span></p>
<p>Password<br><span class="field" id="below"></span></p>
<p><button id="keep">Keep</button><button id="erase">Löschen</button><button id="tool">{tool}</button><button
 id="send">Überweisung bestätigen</button></p>
<p><button id="tall">Delete<br>account</button> <button id="ok" style="width:9em">OK</button></p>
<p><span id="report">Report</span> {bin} &emsp; <u id="link">Buy now</u> &emsp; <span id="cross">×</span> Details</p>
"""


@contextmanager
def browser():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content("<!doctype html>")
        yield page


def show(page, look, script=""):
    """A picture of the form after the script has edited it."""
    page.set_viewport_size({"width": look.size[0], "height": look.size[1]})
    form = _FORM.format(**look._asdict(), tool=_BIN.format("icon"), bin=_BIN.format("bin"))
    prelude = "document.body.innerHTML = form; const $ = id => document.getElementById(id);"
    page.evaluate(f"form => {{ {prelude} {script} }}", form)
    shot = page.context.new_cdp_session(page).send("Page.captureScreenshot", {"optimizeForSpeed": True})
    return Image.open(io.BytesIO(base64.b64decode(shot["data"]))).convert("RGB")


def point_in(page, name, across=0.5):
    box = page.locator(f"#{name}").bounding_box()
    return int(box["x"] + across * box["width"]), int(box["y"] + box["height"] / 2)
