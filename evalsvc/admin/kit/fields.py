"""The form fields that several pages share."""

from typing import Any
from uuid import UUID

from django import forms


class AmountField(forms.FloatField):
    """A number that is shown without floating-point noise."""

    def prepare_value(self, value: Any) -> Any:
        return f"{value:.12g}" if isinstance(value, float) else value


class PointsField(AmountField):
    """A score that is typed in points, and passed on as a fraction."""

    def __init__(
        self,
        *,
        label: str | None = None,
        initial: float | None = None,
        help_text: str = "",
        most: float = 100,
        positive: bool = False,
    ) -> None:
        """Give the bounds that the act has, since its own refusal would speak in fractions."""
        super().__init__(label=label, initial=initial, help_text=help_text, min_value=0, max_value=most, required=False)
        self.positive = positive

    def clean(self, value: Any) -> float | None:
        if (points := super().clean(value)) is None:
            return None
        fraction = round(points / 100, 12)
        if self.positive and not fraction:
            raise forms.ValidationError("Ensure this value is greater than 0.")
        return fraction


class CommaSeparatedField(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        return [word.strip() for word in super().clean(value).split(",") if word.strip()]


class PairsField(CommaSeparatedField):
    """A mapping, typed as pairs of a `form` such as field=header."""

    def __init__(self, label: str, form: str, help_text: str) -> None:
        super().__init__(label=label, required=False, help_text=help_text)
        self.form = form

    def clean(self, value: Any) -> Any:
        pairs = [word.partition("=") for word in super().clean(value)]
        if not all(header for _, _, header in pairs):
            raise forms.ValidationError(f"Write each as {self.form}, with commas between them.")
        return {field.strip(): header.strip() for field, _, header in pairs} or None


class ColumnMapField(PairsField):
    """Maps each field to the header that holds it in an uploaded table."""

    def __init__(self, example: str) -> None:
        help_text = f"For a table with other headers, name the one that holds each field: {example}"
        super().__init__("Columns", "field=header", help_text)


class TaskListField(forms.Field):
    """Holds the tasks that are ticked in a table. The table draws the boxes itself."""

    widget = forms.MultipleHiddenInput

    def __init__(self) -> None:
        super().__init__(required=False)


def text_area(label: str, *, required: bool = True, help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, required=required, help_text=help_text, widget=forms.Textarea({"rows": 3}))


def parse_id(text: object) -> Any:
    """Returns None for anything but a UUID, so that a look-up with it finds nothing."""
    try:
        return UUID(str(text))
    except ValueError:
        return None
