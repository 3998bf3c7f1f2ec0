"""From what a person calls a thing to the API's object. An id is always tried first."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

import click

from evalsvc.cli import terminal
from evalsvc.cli.client import Client, Json
from evalsvc.cli.jobs import UNDER_WAY, wait_for
from evalsvc.refusal import Refusal, did_you_mean, listing

_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_SHORT_ID = re.compile(r"[0-9a-f]{8}")
NEAR_NAMES = 200  # how many of the newest are searched for a near spelling


def by_id(client: Client, kind: str, name: str) -> Json | None:
    if not _ID.fullmatch(name):
        return None
    try:
        return client.get(f"{kind}/{name}/")
    except Refusal as refusal:
        if refusal.status == 404:
            return None
        raise


def by_any_id(client: Client, kind: str, name: str) -> Json | None:
    """Also by the last eight digits, which tables show."""
    if _SHORT_ID.fullmatch(name):
        matches = (each["id"] for each in client.each(f"{kind}/", page_size=200) if each["id"].endswith(name))
        name = next(matches, name)
    return by_id(client, kind, name)


def not_found(what: str, name: str, kind: str, known: Iterable[str] = ()) -> Refusal:
    near = did_you_mean(name, set(islice(known, NEAR_NAMES)))
    return Refusal(
        404, "not_found", f"This team has no {what} {name!r}.{near} `evalsvc list {kind}` shows what it has."
    )


def plan(client: Client, name: str) -> Json:
    """`name` is the newest version, and `name@3` the third. A plan found by name comes without its tasks."""
    found = by_id(client, "plans", name)
    if not found and (versioned := re.fullmatch(r"(.+)@v?([1-9][0-9]{0,8})", name)):
        found = client.first("plans/", name=versioned[1], version=versioned[2])
    if found := found or client.first("plans/", name=name) or by_any_id(client, "plans", name):
        return found
    known = (f"{each['name']}@{each['version']}" if "@" in name else each["name"] for each in client.each("plans/"))
    raise not_found("plan", name, "plans", known)


def plan_filter(client: Client, name: str | None) -> Json:
    """Narrows a list to one version, or to every version of a bare name."""
    if name is None:
        return {}
    found = plan(client, name)
    return {"plan_name": name} if found["name"] == name else {"plan": found["id"]}


def snapshot(client: Client, name: str | None) -> Json:
    """The newest import of that name that has not failed. The name may be left out while the team has only one."""
    if name and (found := by_id(client, "snapshots", name)):
        return wait_for(client, "snapshots", found)
    usable = [each for each in client.each("snapshots/") if each["status"] in ("done", *UNDER_WAY)]
    names = list(dict.fromkeys(each["name"] for each in usable))
    if name is None and len(names) != 1:
        way_out = f"Name one of {listing(names)}." if names else "`evalsvc import FILE` makes one."
        raise click.UsageError(f"A snapshot is needed. {way_out}")
    found = next((each for each in usable if name in (None, each["name"])), None)
    if found := found or by_any_id(client, "snapshots", name or ""):
        return wait_for(client, "snapshots", found)
    raise not_found("imported snapshot", name or "", "snapshots", names)


def ranking(client: Client, name: str | None) -> Json:
    """By its snapshot's name: the newest ranking, or else a new one with the defaults."""
    found = by_any_id(client, "rankings", name) if name else None
    if not found:
        source = snapshot(client, name)
        found = _newest_job(client, "rankings", source)
        if not found:
            terminal.note(f"{source['name']} has no ranking yet, so it is ranked with the defaults.")
            found = client.post("rankings/", snapshot=source["id"])
    return wait_for(client, "rankings", found)


def analysis(client: Client, kind: str, name: str) -> Json:
    """A ranking, search or backtest that exists. A snapshot's name means its newest, and `latest` the team's."""
    found = by_any_id(client, kind, name)
    if not found and not _ID.fullmatch(name):
        is_anywhere = name == "latest" and not client.first("snapshots/", name=name)
        found = _newest_job(client, kind, None if is_anywhere else snapshot(client, name))
    if found := found or (by_id(client, "snapshots", name) and _newest_job(client, kind, {"id": name})):
        return found
    raise not_found(f"{kind} of", name, kind)


def _newest_job(client: Client, kind: str, snapshot: Json | None) -> Json | None:
    jobs = client.each(f"{kind}/", snapshot=snapshot and snapshot["id"])
    return next((job for job in jobs if job["status"] in ("done", *UNDER_WAY)), None)


def run(client: Client, name: str, scope: Json) -> Json:
    """By id or label. `scope` holds filters for the label."""
    if found := _run(client, name, scope):
        return found
    labels = (each["label"] for each in client.each("runs/", page_size=NEAR_NAMES, **scope))
    raise not_found("run", name, "runs", labels)


def _run(client: Client, name: str, scope: Json) -> Json | None:
    if found := by_id(client, "runs", name):
        return found
    labelled = list(client.each("runs/", label=name, **scope))
    standing = [each for each in labelled if each["status"] != "void"] or labelled[:1]
    if len(standing) > 1:
        ids = [each["id"] for each in standing]
        detail = (
            f"{len(ids)} runs have the label {name!r}: {listing(ids)}, newest first. "
            "Give an id, or narrow the label with --plan or --harness."
        )
        raise Refusal.conflict("ambiguous_label", detail, runs=ids)
    return standing[0] if standing else by_any_id(client, "runs", name)


def arm(client: Client, names: Sequence[str], scope: Json) -> list[str]:
    """The ids of runs. A name is a run, a baseline for all of its runs, or several names with commas."""
    ids = []
    for name in names:
        if found := _run(client, name, scope):
            ids.append(found["id"])
        elif found := by_any_id(client, "baselines", name):
            ids += found["runs"]
        else:
            ids += [run(client, part.strip() or name, scope)["id"] for part in name.split(",")]
    return ids


def baseline(client: Client, name: str) -> Json:
    """By id, as the current one of a plan, or as the newest that holds a run."""
    if found := by_any_id(client, "baselines", name):
        return found
    if member := _run(client, name, {}):
        matches = list(islice(client.each("baselines/", run=member["id"]), 1))
    else:
        matches = list(client.each("baselines/", current=True, plan=plan(client, name)["id"]))
    if len(matches) > 1:
        places = listing(f"{each['id']} ({each['harness']}, {each['configuration']})" for each in matches)
        raise Refusal.conflict("ambiguous_name", f"{name!r} has several current baselines: {places}. Give an id.")
    if not matches:
        raise not_found("baseline of", name, "baselines")
    return matches[0]


def prices_from(client: Client, name: str | None) -> str | None:
    return baseline(client, name)["id"] if name else None


class Names:
    """The reverse, for showing: what the objects that an answer points to are called."""

    def __init__(self, client: Client, **known: Iterable[Json]) -> None:
        self._client = client
        self._objects = {(kind, each["id"]): each for kind, objects in known.items() for each in objects}

    def plan(self, id: str) -> str:
        found = self._get("plans", id)
        return f"{found['name']}@{found['version']}"

    def snapshot(self, id: str) -> str:
        return self._get("snapshots", id)["name"]

    def runs(self, ids: Sequence[str]) -> str:
        shown = [self._get("runs", id)["label"] or id[-8:] for id in ids[:3]]
        return listing([*shown, *ids[3:]], most=3)

    def _get(self, kind: str, id: str) -> Json:
        if (kind, id) not in self._objects:
            self._objects[kind, id] = self._client.get(f"{kind}/{id}/")
        return self._objects[kind, id]
