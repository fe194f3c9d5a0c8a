"""Checks that each link and picture in the manual leads to a file, and to a heading in it if it names one."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def prose_of(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links_in(page: Path) -> list[str]:
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.relative_to(ROOT)}: {link} leads nowhere")
    return broken


if __name__ == "__main__":
    faults = [fault for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")) for fault in broken_links_in(page)]
    sys.exit("\n".join(faults) or None)
