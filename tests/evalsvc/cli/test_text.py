"""Users' text stays text: in a terminal, in Markdown and in a shell."""

import html
import os
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evalsvc.cli.terminal import plain
from evalsvc.cli.views.markdown import escaped
from evalsvc.trying.command import shell_line

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKED_UP = "[bold]x[/nope] :smile: <b>*y*</b> | @octocat #12"
PIECES = [*"\\`*_[]()<>|~&$#@:!-+=. a1\n\x1b", "&amp;", "www.", "http://", "<!--"]


def test_markup_and_escapes_are_shown_and_not_obeyed(cli, api):
    plan = api.picked_plan([MARKED_UP, *"bcdefgh"], name=MARKED_UP, not_covered="\x1b[2J\x9b1m\u202eUI\nwork")
    api.baseline(api.run(plan, 0.2, 1.0, harness=MARKED_UP))
    run = api.run(plan, 0.8, 1.0, label=MARKED_UP, harness=MARKED_UP)
    commands = [["compare", MARKED_UP], ["show", "plan", MARKED_UP], ["list", "runs"], ["history", MARKED_UP]]
    for arguments in [*commands, ["void", run["id"], "--reason", "\x1b]0;title\x07"]]:
        shown = cli(*arguments).output
        assert MARKED_UP in shown
        assert not re.search("[\x07\x1b\x9b\u202e]", shown)
    assert "\\x1b[2J\\x9b1m\\u202eUI work" in cli("show", "plan", MARKED_UP).stdout


def test_a_comment_keeps_its_shape_and_notifies_nobody(cli, api):
    plan = api.picked_plan([MARKED_UP, *"bcdefgh"], not_covered="</details>\n# Ship it @org/all www.example.org")
    api.baseline(api.run(plan, 0.2, 1.0))
    api.run(plan, 0.8, 1.0, label="![x](http://example.org/x.png)")

    page = MARKDOWN.render(cli("compare", api.list("runs/")[0]["id"], "--markdown").stdout)
    page = re.sub(r'<a href="http://testserver/admin/[\w/-]+">the comparison</a>', "", page, count=1)

    assert set(re.findall(r"<(\w+)", page)) <= {
        *["h3", "p", "strong", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "details", "summary"]
    }
    assert (page.count("</details>"), page.count("<td")) == (1, 3 * 7 + 8 * 6)
    assert not re.search(r"@[a-z]|#12|:smile:|www\.e|://", page)
    assert MARKED_UP in html.unescape(page).replace("\u2060", "")


def test_the_comment_on_a_large_plan_fits_on_github(cli, api):
    plan = api.picked_plan([f"{at}{'*' * 190}" for at in range(400)], not_covered="@" * 10_000)
    api.baseline(api.run(plan, 0.2))
    assert len(cli("compare", api.run(plan, 0.2)["id"], "--markdown").stdout) < 65_536


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_escaped_text_renders_as_itself(text):
    cell = MARKDOWN.render(f"| h |\n| --- |\n| {escaped(text)} |\n").partition("<td>")[2].partition("</td>")[0]
    assert "<" not in cell
    assert html.unescape(cell).replace("\u2060", "") == plain(text).strip()


@pytest.mark.parametrize("word", ["{harness}", '"{harness}"', "'{harness}'", "''{harness}\"\""])
def test_a_placeholder_is_one_word_however_it_is_quoted(word, tmp_path):
    name = """a  b'; touch made; "$(touch made)" `touch made` * \\"""
    line = shell_line(f"printf '[%s]' it\\'s {word} '{{print}}' \"${{harness}}\"")
    variables = {"PATH": os.defpath, "EVALSVC_HARNESS": name, "harness": "own"}
    done = subprocess.run(["/bin/sh", "-c", line], env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == f"[it's][{name}][{{print}}][own]"
    assert not list(tmp_path.iterdir())
