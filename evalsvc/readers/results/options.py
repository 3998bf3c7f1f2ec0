"""What the sender of files says about how to read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from evalsvc.readers.results import details
from evalsvc.readers.tables.scale import Scale
from evalsvc.readers.tables.values import BadValue
from evalsvc.refusal import Refusal


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # a result's field → a table's header
    scorer: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)  # a column → the value of the rows to keep
    metrics: Mapping[str, str] = field(default_factory=dict)  # a metric's name → a table's header
    scale: str | None = None  # what the scores mean; see `Scale`
    pooled: bool = False  # the results may come from several agents, as published trials do
    names_only: bool = False  # only the tasks' names are wanted, so any score and condition will do

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """An option that is empty was not given."""
        return cls(**{name: value for name, value in given.items() if value})

    def __post_init__(self) -> None:
        if not all(isinstance(part, str) for pair in self.where.items() for part in pair) or "" in self.where:
            raise Refusal.malformed("invalid_where", "`where` maps a column to a text (--where agent=new).")
        if self.scale:
            Scale.parse(self.scale)
        try:
            details.metrics(dict.fromkeys(self.metrics, 0))
        except BadValue as bad:
            raise Refusal.malformed("invalid_metrics", f"`{bad.field}` {bad.problem}.") from None
        if not all(isinstance(header, str) and header.strip() for header in self.metrics.values()):
            raise Refusal.malformed("invalid_metrics", "`metrics` maps a name to a header (--metric steps=HEADER).")
