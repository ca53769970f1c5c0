"""The manual's pages, and the code blocks in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    code: str
    page: Path
    line: int  # of the opening fence


def blocks(page):
    text = page.read_text()
    found = [
        Block(match[1], match[2], page, text.count("\n", 0, match.start()) + 1)
        for match in FENCE.finditer(text)
    ]
    assert text.count("```") == 2 * len(found), f"{page.name} has an indented or unclosed fence"
    return found


def prose(page):
    return FENCE.sub("", page.read_text())
