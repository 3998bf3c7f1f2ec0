from django.conf import settings

from evalsvc.refusal import Refusal


def check_name(name: str, what: str) -> None:
    """Names end up in tables, logs and file names, so they are short and keep to one line."""
    if len(name) > settings.LIMITS.name_length:
        detail = f"{what} is too long: the limit is {settings.LIMITS.name_length} characters (EVALSVC_MAX_NAME_LENGTH)."
        raise Refusal.malformed("invalid_request", detail)
    if not name.strip() or any(character < " " or "\x7f" <= character < "\xa0" for character in name):
        raise Refusal.malformed("invalid_request", f"{what} must not be empty or hold control characters.")
