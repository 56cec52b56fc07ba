"""The manual's marked tables. Each lies between `<!-- table: NAME -->` and `<!-- end -->`."""

import re
from pathlib import Path

from volpose_addon.formats.atomic import atomic_path

_TABLE = re.compile(r"^<!-- table: (\S+) -->\n((?:(?!<!-- table: ).*\n)*?)<!-- end -->$", re.MULTILINE)


def marked_tables(root: Path) -> dict[str, Path]:
    """Each table's page, in the order of reading."""
    pages: dict[str, Path] = {}
    for page in (root / "README.md", *sorted(root.glob("docs/*.md"))):
        text = page.read_text(encoding="utf-8")
        names = [match[1] for match in _TABLE.finditer(text)]
        if len(names) != text.count("\n<!-- table: "):
            raise ValueError(f"A table in {page.name} lacks its `<!-- end -->`.")
        for name in names:
            if name in pages:
                raise ValueError(f"The table {name} stands twice, in {pages[name].name} and {page.name}.")
            pages[name] = page
    return pages


def rewrite(page: Path, name: str, table: str) -> None:
    """The page is read afresh, so whatever was edited during a long run is kept."""
    text = page.read_text(encoding="utf-8")
    found = next((match for match in _TABLE.finditer(text) if match[1] == name), None)
    if found is None:
        raise ValueError(f"{page.name} no longer marks the table {name}.")
    with atomic_path(page) as temporary:
        temporary.write_text(f"{text[: found.start(2)]}\n{table}\n\n{text[found.end(2) :]}", "utf-8", newline="\n")
