"""From what a person calls a thing to the API's object. An id is always tried first."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from evalsvc.client.http import Api
from evalsvc.client.jobs import UNDER_WAY, wait_for
from evalsvc.contract.answer import Json
from evalsvc.refusal import Misuse, Refusal, did_you_mean, listing

_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_SHORT_ID = re.compile(r"[0-9a-f]{8}")
NEAR_NAMES = 200  # how many of the newest are searched for a near spelling


def by_id(api: Api, kind: str, name: str) -> Json | None:
    if not _ID.fullmatch(name):
        return None
    try:
        return api.get(f"{kind}/{name}/")
    except Refusal as refusal:
        if refusal.status == 404:
            return None
        raise


def by_any_id(api: Api, kind: str, name: str) -> Json | None:
    """Also by the last eight digits, which tables show."""
    if _SHORT_ID.fullmatch(name):
        matches = (each["id"] for each in api.each(f"{kind}/", page_size=200) if each["id"].endswith(name))
        name = next(matches, name)
    return by_id(api, kind, name)


def not_found(what: str, name: str, kind: str, known: Iterable[str] = ()) -> Refusal:
    near = did_you_mean(name, set(islice(known, NEAR_NAMES)))
    return Refusal(
        404, "not_found", f"This team has no {what} {name!r}.{near} `evalsvc list {kind}` shows what it has."
    )


def plan(api: Api, name: str) -> Json:
    """`name` is the newest version, and `name@3` the third. A plan found by name comes without its tasks."""
    if found := _plan(api, name):
        return found
    known = (f"{each['name']}@{each['version']}" if "@" in name else each["name"] for each in api.each("plans/"))
    raise not_found("plan", name, "plans", known)


def _plan(api: Api, name: str) -> Json | None:
    if not name.strip():
        raise Misuse("The plan's name is empty.")
    found = by_id(api, "plans", name)
    if not found and (versioned := re.fullmatch(r"(.+)@v?([1-9][0-9]{0,8})", name)):
        found = api.first("plans/", name=versioned[1], version=versioned[2])
    return found or api.first("plans/", name=name) or by_any_id(api, "plans", name)


def plan_filter(api: Api, name: str | None) -> Json:
    """Narrows a list to one version, or to every version of a bare name."""
    if name is None:
        return {}
    found = plan(api, name)
    return {"plan_name": name} if found["name"] == name else {"plan": found["id"]}


def snapshot(api: Api, name: str | None) -> Json:
    """The newest import of that name that has not failed. The name may be left out while the team has only one."""
    if name and (found := by_id(api, "snapshots", name)):
        return wait_for(api, "snapshots", found)
    usable = [each for each in api.each("snapshots/") if each["status"] in ("done", *UNDER_WAY)]
    names = list(dict.fromkeys(each["name"] for each in usable))
    if name is None and len(names) != 1:
        way_out = f"Name one of {listing(names)}." if names else "`evalsvc import FILE` makes one."
        raise Misuse(f"A snapshot is needed. {way_out}")
    found = next((each for each in usable if name in (None, each["name"])), None)
    if found := found or by_any_id(api, "snapshots", name or ""):
        return wait_for(api, "snapshots", found)
    raise not_found("imported snapshot", name or "", "snapshots", names)


def ranking(api: Api, name: str | None) -> Json:
    """By its snapshot's name: the newest ranking, or else a new one with the defaults."""
    found = by_any_id(api, "rankings", name) if name else None
    if not found:
        source = snapshot(api, name)
        found = _newest_job(api, "rankings", source)
        if not found:
            api.listener.note(f"{source['name']} has no ranking yet, so it is ranked with the defaults.")
            found = api.post("rankings/", snapshot=source["id"])
    return wait_for(api, "rankings", found)


def analysis(api: Api, kind: str, name: str) -> Json:
    """A ranking, search or backtest that exists. A snapshot's name means its newest, and `latest` the team's."""
    found = by_any_id(api, kind, name)
    if not found and not _ID.fullmatch(name):
        is_anywhere = name == "latest" and not api.first("snapshots/", name=name)
        found = _newest_job(api, kind, None if is_anywhere else snapshot(api, name))
    if found := found or (by_id(api, "snapshots", name) and _newest_job(api, kind, {"id": name})):
        return found
    raise not_found(f"{kind} of", name, kind)


def _newest_job(api: Api, kind: str, snapshot: Json | None) -> Json | None:
    jobs = api.each(f"{kind}/", snapshot=snapshot and snapshot["id"])
    return next((job for job in jobs if job["status"] in ("done", *UNDER_WAY)), None)


def scope_of(api: Api, plan: str | None, harness: str | None) -> Json:
    """The filters for a list of runs, baselines, comparisons or schedules."""
    return plan_filter(api, plan) | {"harness": harness}


def around(plan: Json, harness: str | None) -> list[Json]:
    """Scopes for a label that is given for use in this plan and harness, from the nearest to the widest."""
    plans = [{"plan": plan["id"]}, {"plan_name": plan["name"]}]
    return [*(each | {"harness": harness} for each in plans), *plans, {"harness": harness}, {}]


def run(api: Api, name: str, *scopes: Json) -> Json:
    """By id, or by label within the first of the scopes that has it."""
    if found := _run(api, name, scopes):
        return found
    labels = (each["label"] for each in api.each("runs/", page_size=NEAR_NAMES, **scopes[-1]))
    raise not_found("run", name, "runs", labels)


def _run(api: Api, name: str, scopes: Sequence[Json]) -> Json | None:
    if found := by_id(api, "runs", name):
        return found
    labelled = _labelled(api, name, scopes)
    standing = [each for each in labelled if each["status"] != "void"] or labelled[:1]
    if len(standing) > 1:
        ids = [each["id"] for each in standing]
        narrowing = [f"`{field}`" for field in ("plan", "harness") if len({each[field] for each in standing}) > 1]
        way_out = f", or narrow the label with {' or '.join(narrowing)}" if narrowing and len(scopes) == 1 else ""
        detail = f"{len(ids)} runs have the label {name!r}: {listing(ids)}, newest first. Give an id{way_out}."
        raise Refusal.conflict("ambiguous_label", detail, runs=ids)
    return standing[0] if standing else by_any_id(api, "runs", name)


def _labelled(api: Api, label: str, scopes: Sequence[Json]) -> list[Json]:
    if not label.strip():
        raise Misuse("A run's name is empty.")
    return next(filter(None, (list(api.each("runs/", label=label, **scope)) for scope in scopes)), [])


def arm(api: Api, names: Sequence[str], *scopes: Json) -> list[str]:
    """The ids of runs. A name is a run, a baseline for all of its runs, or several names with commas."""
    ids = []
    for name in names:
        if found := _run(api, name, scopes):
            ids.append(found["id"])
        elif found := by_any_id(api, "baselines", name):
            ids += found["runs"]
        else:
            ids += [run(api, part.strip() or name, *scopes)["id"] for part in name.split(",")]
    return ids


def baseline(api: Api, name: str, *scopes: Json) -> Json:
    """By id, as the newest that holds a run, or as the current one of a plan."""
    if found := by_any_id(api, "baselines", name):
        return found
    members = _labelled(api, name, scopes) or filter(None, [by_any_id(api, "runs", name)])
    holders = filter(None, (api.first("baselines/", run=member["id"]) for member in members))
    matches = list({each["id"]: each for each in holders}.values())
    matches = [each for each in matches if not each["void"]] or matches[:1]
    if not matches and (versions := _plan(api, name)):
        current = (api.each("baselines/", **scope | {"current": True, "plan": versions["id"]}) for scope in scopes)
        matches = next(filter(None, map(list, current)), [])
    if len(matches) > 1:
        places = listing(f"{each['id']} ({each['harness']}, {each['configuration']})" for each in matches)
        raise Refusal.conflict("ambiguous_name", f"{name!r} has several baselines: {places}. Give an id.")
    if not matches:
        raise not_found("baseline of", name, "baselines", (each["name"] for each in api.each("plans/")))
    return matches[0]


def prices_from(api: Api, name: str | None, plan_name: str | None = None) -> str | None:
    """A label is looked for first among the runs of the plan that is getting a new version."""
    return baseline(api, name, {"plan_name": plan_name}, {})["id"] if name else None


def newest(api: Api, kind: str, name: str, **filters: object) -> Json:
    """A comparison or a schedule by its id, or the newest of a plan."""
    if found := by_any_id(api, kind, name) or api.first(f"{kind}/", **plan_filter(api, name), **filters):
        return found
    raise not_found(f"{kind.removesuffix('s')} of", name, kind)


def named(api: Api, kind: str, name: str) -> Json:
    """An experiment or a screen, by its id or as the newest of that name."""
    found = by_id(api, f"{kind}s", name) or api.first(f"{kind}s/", name=name) or by_any_id(api, f"{kind}s", name)
    if not found:
        raise not_found(kind, name, f"{kind}s", (each["name"] for each in api.each(f"{kind}s/")))
    return found
