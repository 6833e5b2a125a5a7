"""Every link in the docs, and every page that the code names, leads somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Not part of a longer path or of an address.
PAGE_NAME = re.compile(r"(?<![\w/.-])docs/[\w/-]+\.md(?:#[\w-]+)?")


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def relative_links(page):
    addresses = []
    for block in parse(page):
        tokens = block.children or []
        addresses += [token.attrs["href"] for token in tokens if token.type == "link_open"]
    return [unquote(address) for address in addresses if not urlsplit(address).scheme]


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    tokens = parse(page)
    found = set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(part.content for part in tokens[index + 1].children)
            found.add(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    return found


def target_of(link, page):
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def leads_somewhere(link, page):
    target, anchor = target_of(link, page), link.partition("#")[2]
    if not target.exists():
        return False
    return not anchor or anchor in anchors(target)


def test_a_missing_page_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# What `it` can't do\n\n| Links |\n| --- |\n"
        "| [1](#what-it-cant-do) [2](a.md#other) [3](b.md) [4](https://example.com/c.md) |\n"
    )
    found = {link: leads_somewhere(link, page) for link in relative_links(page)}
    assert found == {"#what-it-cant-do": True, "a.md#other": False, "b.md": False}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    assert [link for link in relative_links(page) if not leads_somewhere(link, page)] == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    linked = {target_of(link, readme) for link in relative_links(readme)}
    assert [page for page in PAGES if page != readme and page.resolve() not in linked] == []


@pytest.mark.parametrize("folder", ["swe_tasks", "scripts", ".github"])
def test_pages_that_the_code_names_exist(folder):
    broken = {}
    for file in sorted((ROOT / folder).rglob("*")):
        if not file.is_file() or "__pycache__" in file.parts:
            continue
        names = PAGE_NAME.findall(file.read_text(errors="replace"))
        missing = [name for name in names if not leads_somewhere(name, ROOT / "README.md")]
        if missing:
            broken[str(file.relative_to(ROOT))] = missing
    assert broken == {}
