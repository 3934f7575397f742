"""The manual's snippets run, and assert their own results."""

import re
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_snippets(page):
    snippets = re.findall(r"^```python\n(.*?)^```$", (REPOSITORY / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert snippets
    for snippet in snippets:
        exec(snippet, {})
