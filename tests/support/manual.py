"""The manual's pages as data, and a shell for their examples.

A page is named by its path in the repository, such as "docs/s3.md".
"""

import os
import re
import subprocess
from collections import Counter
from dataclasses import dataclass

from . import ROOT, cli

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
_FENCE = r"^(?P<indent> *)(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<text>(?s:.*?))^ *(?P=fence)$"
_HEADING = r"^#+ (?P<heading>.*)"
_HANG_SECONDS = 300


@dataclass(frozen=True)
class Block:
    """A fenced block. Its name is like "docs/s3.md#settings", with " 2" for a section's second."""

    name: str
    language: str
    text: str

    def session(self):
        """Of a `console` block: each command after "$ ", and the output that is shown for it.

        A command goes on while its lines end with a backslash or a pipe.
        """
        before, *parts = re.split(r"^\$ ((?:.*[\\|]\n)*.*)\n", self.text, flags=re.M)
        assert parts and not before, f"{self.name} does not start with a command"
        return list(zip(parts[::2], parts[1::2], strict=True))


def blocks(page, language=None):
    """The page's blocks in order: all, or those of one language."""
    found, counts = [], Counter()
    for anchor, match in _parts(page):
        if match["fence"]:
            counts[anchor] += 1
            name = f"{page}#{anchor}" + (f" {counts[anchor]}" if counts[anchor] > 1 else "")
            text = re.sub(f"^{match['indent']}", "", match["text"], flags=re.M)
            found.append(Block(name, match["language"].strip(), text))
    return [block for block in found if language in (None, block.language)]


def program(page, language):
    """The page's blocks of one language, as one program."""
    found = blocks(page, language)
    assert found, f"{page} has no {language} block"
    return "\n".join(block.text for block in found)


def anchors(page):
    """The names that GitHub gives the page's headings."""
    return {anchor for anchor, _ in _parts(page)}


def prose(page):
    """The page without its blocks."""
    return re.sub(_FENCE, "", (ROOT / page).read_text(), flags=re.M)


def shell(script, folder, **variables):
    """Runs a script in bash with the build's command on PATH, and requires every step to succeed.

    Returns standard output and standard error together, as a terminal would show them.
    """
    environment = cli.environment() | {name: str(value) for name, value in variables.items()}
    environment["PATH"] = f"{cli.BUILD}{os.pathsep}{environment['PATH']}"
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=_HANG_SECONDS,
        check=False,
    )
    assert result.returncode == 0, f"exit code {result.returncode}:\n{script}\n{result.stdout}"
    return result.stdout


def _parts(page):
    """Each heading and block, with the anchor of its section."""
    anchor, seen = "", Counter()
    for match in re.finditer(f"{_FENCE}|{_HEADING}", (ROOT / page).read_text(), re.M):
        if match["heading"]:
            slug = re.sub(r"[^\w -]", "", match["heading"].lower()).replace(" ", "-")
            anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
        yield anchor, match
