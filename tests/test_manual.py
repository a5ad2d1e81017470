import pkgutil
import re
from pathlib import Path

import pytest

from evensky.cli import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_python_names_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)
    for name in re.findall(r"`(evensky(?:\.\w+){2,})[`(]", text):
        pkgutil.resolve_name(name)


def test_the_python_page_has_every_command_and_its_examples_run(tmp_path, monkeypatch):
    text = (ROOT / "docs/python.md").read_text()
    commands = [each.callback.__name__ for each in app.registered_commands]
    assert all(f"| `{name}" in text for name in [*commands, *(each.name for each in app.registered_groups)])
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)), found := {})
    assert found["weighted"].imaging_weight.mean() == pytest.approx(1)
