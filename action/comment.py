"""Puts a verdict into the job's summary and into the pull request's one comment: `comment.py FILE`."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

BOT = "github-actions[bot]"
NO_VERDICT = "### evalsvc: no verdict\n\nThe job ended before `try` could say why. See its log.\n"


def comments_of(github: httpx.Client, number: str) -> Iterator[dict[str, Any]]:
    page = 1
    while found := github.get(f"issues/{number}/comments", params={"per_page": 100, "page": page}).json():
        yield from found
        page += 1


def publish(github: httpx.Client, number: str, text: str, folder: str) -> None:
    """Somebody who quotes the comment copies its mark too, so only the bot's own is edited."""
    mark = f"<!-- evalsvc in {quote(folder)} -->"
    own = (each for each in comments_of(github, number) if each["user"]["login"] == BOT and mark in each["body"])
    if earlier := next(own, None):
        github.patch(f"issues/comments/{earlier['id']}", json={"body": f"{text}{mark}"})
    else:
        github.post(f"issues/{number}/comments", json={"body": f"{text}{mark}"})


def main(path: Path) -> None:
    text, variables = (path.exists() and path.read_text("utf-8")) or NO_VERDICT, os.environ
    with Path(variables["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(text)
    github = httpx.Client(
        base_url=f"{variables['GITHUB_API_URL']}/repos/{variables['GITHUB_REPOSITORY']}/",
        headers={"Authorization": f"Bearer {variables['GITHUB_TOKEN']}", "Accept": "application/vnd.github+json"},
        event_hooks={"response": [httpx.Response.raise_for_status]},
        timeout=30,
    )
    try:
        with github:
            publish(github, variables["NUMBER"], text, variables["FOLDER"])
    except httpx.HTTPError as error:  # The check's colour is the gate's alone.
        print(f"::warning::No comment was written. It needs the permission `pull-requests: write`. {error!r}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
