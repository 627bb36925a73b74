"""Every relative link, picture and anchor in the Markdown leads somewhere, as does each page that the code names."""

import os
import re
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
NOT_OURS = {"build", "dist", "node_modules", "vendor", "__pycache__"}
SOURCES = {".py", ".html", ".js", ".mjs", ".css", ".toml", ".sh", ".service", ""}
NAMED_PAGE = re.compile(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?")


class Page(HTMLParser):
    """A page's links and anchors, as GitHub renders it."""

    def __init__(self, path):
        super().__init__()
        self.links = []
        self.anchors = set()
        self._heading = ""
        self.feed(MarkdownIt().enable("table").render(path.read_text("utf-8")))

    def handle_starttag(self, tag, attributes):
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.anchors |= {value for name, value in attributes if name == "id"}
        if re.fullmatch(r"h\d", tag):
            self._heading = ""

    def handle_data(self, data):
        self._heading += data

    def handle_endtag(self, tag):
        if re.fullmatch(r"h\d", tag):
            anchor = first = re.sub(r"[^\w -]", "", self._heading.lower()).replace(" ", "-")
            repeats = 0
            while anchor in self.anchors:
                repeats += 1
                anchor = f"{first}-{repeats}"
            self.anchors.add(anchor)


page = cache(Page)


def own_files():
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name not in NOT_OURS]
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def is_broken(link, source):
    url = urlsplit(link)
    if url.scheme or url.netloc:
        return False
    target = source.parent / unquote(url.path) if url.path else source
    if not target.exists():
        return True
    return bool(url.fragment) and target.suffix == ".md" and unquote(url.fragment) not in page(target).anchors


def broken_links(path):
    return [link for link in page(path).links if is_broken(link, path)]


PAGES = sorted(path for path in own_files() if path.suffix == ".md")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_link_on_a_page_leads_somewhere(path):
    assert broken_links(path) == []


def test_every_page_that_the_code_names_exists():
    sources = [path for path in own_files() if path.suffix in SOURCES]
    named = [(path, link) for path in sources for link in NAMED_PAGE.findall(path.read_text("utf-8", "replace"))]
    assert named and ROOT / "README.md" in PAGES
    assert [f"{path.relative_to(ROOT)}: {link}" for path, link in named if is_broken(link, ROOT / "README.md")] == []


def test_only_broken_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text("# The box's `own` key\n## Twice\n## Twice\n```sh\n# A comment\n```\n")
    good = ["other.md", "other.md#the-boxs-own-key", "other.md#twice-1", "#here", "https://example.org/a.md#b"]
    bad = ["gone.md", "other.md#a-comment", "other.md#twice-2", "#twice"]
    links = " ".join(f"[a\nlink]({link})" for link in good + bad)
    (path := tmp_path / "page.md").write_text(f'# Here\n{links} ![](a.png) <img src="b.png"> `[code](c.md)`\n')
    assert broken_links(path) == [*bad, "a.png", "b.png"]
