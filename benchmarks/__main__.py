"""Rebuild the figures in the docs: `python -m benchmarks [NAME...]`, all of them by default.

A page holds a benchmark's figures between `<!-- figures: NAME -->` and `<!-- end -->`.
"""

import importlib
import re
import sys
from pathlib import Path

from benchmarks.measuring import WORK

BLOCK = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def rebuild(name: str, page: Path) -> None:
    figures = importlib.import_module(f"benchmarks.{name}").run()
    print(f"\n{name}\n{figures}", flush=True)
    text = page.read_text(encoding="utf-8")
    text = BLOCK.sub(lambda block: f"{block[1]}{figures}\n{block[3]}" if block[2] == name else block[0], text)
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    pages = {
        block[2]: page
        for page in sorted((Path(__file__).parent.parent / "docs").rglob("*.md"))
        for block in BLOCK.finditer(page.read_text(encoding="utf-8"))
    }
    if unknown := set(sys.argv[1:]) - set(pages):
        sys.exit(f"no page has figures named {', '.join(unknown)}; there are {', '.join(pages)}")
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or pages:
        rebuild(name, pages[name])
