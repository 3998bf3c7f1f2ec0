"""Refusals and warnings name fields as the API does. Here they get the labels that those fields have on screen."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from django import forms
from django.forms.utils import pretty_name
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from evalsvc.admin.kit.forms import ActForm

# These names have no field in any form.
PLAIN_WORDS = {"no_worse": "“no worse”"}

_NAME = re.compile(
    r"`(?P<quoted>[\w.\[\] -]+)`"
    r"|(?<!\S)--(?P<flag>[a-z][\w-]+)"
    r"|(?<![\w/.=-])(?P<bare>[a-z]+(?:_[a-z0-9]+)+)(?![\w/=-])"
)
_SHELL_QUOTED = re.compile(r"(--[a-z-]+) '([^']*)'")
_FLAG_IN_BRACKETS = re.compile(r"(?<=\()--[a-z-]+ ")  # It follows a field's name, and shows what to type there.


def in_words(sentence: str, form: forms.BaseForm | None = None) -> SafeString:
    """Escapes the sentence. A quoted name that is no field, such as a column of a file, is shown as code."""
    own = _labels_of(form.fields) if form else {}
    everywhere = _all_labels() | own

    def reword(match: re.Match[str]) -> str:
        if flag := match["flag"]:
            name = flag.replace("-", "_")
            label = everywhere.get(name) or everywhere.get(f"{name}s")
            return escape(f"“{label}”") if label else f"<code>--{flag}</code>"
        name = match["quoted"] or match["bare"]
        # A single word can mean another thing in each form, so only this form's label holds for it.
        if label := (everywhere if "_" in name else own).get(name):
            return escape(f"“{label}”")
        return PLAIN_WORDS.get(name, f"<code>{name}</code>" if match["quoted"] else name)

    unflagged = _FLAG_IN_BRACKETS.sub("", _SHELL_QUOTED.sub(r"\1 \2", sentence))
    return mark_safe(_NAME.sub(reword, escape(unflagged)))


def _labels_of(fields: Mapping[str, forms.Field]) -> dict[str, str]:
    """Drops the unit after a label's comma, which would read badly in a sentence."""
    return {name: str(field.label or pretty_name(name)).partition(",")[0] for name, field in fields.items()}


@cache
def _all_labels() -> dict[str, str]:
    return {name: label for form in _subclasses(ActForm) for name, label in _labels_of(form.base_fields).items()}


def _subclasses(form: type[ActForm]) -> Iterator[type[ActForm]]:
    for subclass in form.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
