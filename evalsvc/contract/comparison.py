"""A comparison as the API answers it: a verdict, and what it is about."""

from dataclasses import dataclass
from html import escape

from evalsvc.contract.presentation import Presentation
from evalsvc.contract.runs import InSetting
from evalsvc.contract.sentences import paragraph
from evalsvc.contract.stored_verdict import StoredVerdict
from evalsvc.contract.wording import counted


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(StoredVerdict, InSetting):
    candidate: tuple[str, ...]  # the ids of its runs
    baseline: tuple[str, ...]
    against: str | None  # the id of the baseline that was used by default
    accept: tuple[str, ...]
    confirms: str | None = None  # the id of the comparison whose finding these fresh runs put to the test

    def __repr__(self) -> str:
        told = Presentation(self)
        found, doubts = told.findings, f", {counted(len(self.doubts), 'doubt')}" if self.doubts else ""
        score = f"score {found.score_in_brief} ({found.score_reading.words.lower()})"
        cost = " ".join(filter(None, ["cost", found.cost_in_brief, f"({found.cost_reading.words.lower()})"]))
        return f"<Comparison {self.id[-8:]} {told.decision}: {score}, {cost}{doubts}>"

    def _repr_html_(self) -> str:
        """Notebooks show this."""
        told = Presentation(self)
        table = told.findings.table()
        head = "".join(f"<th>{escape(heading.removeprefix('>'))}</th>" for heading in table.headings)
        rows = (
            "".join(f"<td>{escape(cell if isinstance(cell, str) else cell.words)}</td>" for cell in row)
            for row in table.rows
        )
        body = "".join(f"<tr>{row}</tr>" for row in (head, *rows))
        return f"<p>{escape(paragraph(told.withdrawal, told.in_a_line))}</p><table>{body}</table>"
