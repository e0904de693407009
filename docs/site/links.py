"""Follows every link of the rendered site. Sphinx does not look into raw HTML, or the theme."""

import html
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

LINK = re.compile(r"""<(\w+)\s(?:[^<>]*?\s)?(?:href|src)=["']([^"']*)""")
ANCHOR = re.compile(r"""\s(?:id|name)=["']([^"']*)""")
SCHEMES = ("", "http", "https", "mailto", "data")


def broken(site: Path) -> list[str]:
    """A page may lead to the network, but must load nothing from it."""
    texts = {str(page): page.read_text("utf-8") for page in sorted(site.rglob("*.html"))}
    anchors = {page: {"", *ANCHOR.findall(text)} for page, text in texts.items()}
    faults = []
    for page, text in texts.items():
        name = os.path.relpath(page, site)
        for tag, link in sorted(set(LINK.findall(text))):
            url = urlsplit(html.unescape(link))
            if url.scheme or url.netloc:
                if url.scheme not in SCHEMES:
                    faults.append(f"{name}: {link} leads nowhere")
                elif tag != "a" and url.scheme != "data":
                    faults.append(f"{name}: {link} needs the network")
                continue
            beside = os.path.join(os.path.dirname(page), unquote(url.path))
            target = os.path.normpath(beside) if url.path else page
            if target in anchors:
                if unquote(url.fragment) not in anchors[target]:
                    faults.append(f"{name}: {link} has no such anchor")
            elif not (os.path.isfile(target) and Path(target).is_relative_to(site)):
                faults.append(f"{name}: {link} leads nowhere")
    return faults
