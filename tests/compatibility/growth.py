"""Finds what a later answer or schema has taken away."""

ANNOTATIONS = {"description", "summary", "title", "tags", "$ref", "x-spec-enum-id"}
LOOSER = {"minimum": min, "minLength": min, "minItems": min, "maximum": max, "maxLength": max, "maxItems": max}


def lost_from_answer(old, new, path=""):
    """An object may gain members. Everything else stays equal."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            yield from (
                lost_from_answer(value, new[name], f"{path}/{name}") if name in new else [f"{path}/{name} is gone"]
            )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from lost_from_answer(*pair, f"{path}/{at}")
    elif old != new:
        yield f"{path} was {old!r:.200} and is {new!r:.200}"


def lost_from_schema(old, new):
    """What would break a program written against `old`. Requests may only loosen, and answers only gain."""
    yield from _lost(_inlined(old["paths"], old), _inlined(new["paths"], new), "", request=False)


def _inlined(node, document):
    if isinstance(node, list):
        return [_inlined(item, document) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = {**document["components"]["schemas"][node["$ref"].rpartition("/")[2]], **node}
    inlined = {}
    for key, value in node.items():
        if key == "properties":  # whose keys are names, not keywords
            inlined[key] = {name: _inlined(member, document) for name, member in value.items()}
        elif key == "parameters":
            members = {f"{each['in']} {each['name']}": each for each in value}
            inlined[key] = {
                "properties": {name: _inlined(each["schema"], document) for name, each in members.items()},
                "required": [name for name, each in members.items() if each.get("required")],
            }
        elif key not in ANNOTATIONS:
            inlined[key] = _inlined(value, document)
    return inlined


def _lost(old, new, path, *, request):
    if isinstance(old, list) and isinstance(new, list) and len(old) <= len(new) and (request or len(old) == len(new)):
        for at, pair in enumerate(zip(old, new, strict=False)):
            yield from _lost(*pair, f"{path}/{at}", request=request)
    elif not (isinstance(old, dict) and isinstance(new, dict)):
        yield from [f"{path} was {old!r} and is {new!r}"] if old != new else []
    elif path.endswith("/properties"):
        for name, member in old.items():
            yield from (
                _lost(member, new[name], f"{path}/{name}:", request=request)
                if name in new
                else [f"{path}/{name} is gone"]
            )
    else:
        for key in sorted(old.keys() | new.keys()):
            inside = request or key in ("parameters", "requestBody")
            yield from _lost_keyword(key, old.get(key), new.get(key), f"{path}/{key}", request=inside)


def _lost_keyword(key, old, new, path, *, request):
    if key == "required":
        before, after = ({"the body"} if value is True else set(value or ()) for value in (old, new))
        yield from (f"{path} changed for {name}" for name in sorted(after - before if request else before - after))
    elif key == "type" and request and new == [old, "null"]:
        return
    elif key == "enum" and old and new:
        yield from (f"{path} lost {value!r}" for value in old if value not in new)
    elif key in LOOSER or key in ("enum", "pattern"):
        if request and new not in (None, old) and (old is None or key not in LOOSER or LOOSER[key](old, new) != new):
            yield f"{path} is stricter"
    elif old is not None:
        yield from [f"{path} is gone"] if new is None else _lost(old, new, path, request=request)
    elif key in ("parameters", "requestBody") and new.get("required"):
        yield f"{path} is now required"
