"""A screen, for a terminal and as Markdown."""

from evalsvc.cli import terminal
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views import markdown
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.verdicts import COLOURS, cells_of
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.presentation import Presentation
from evalsvc.contract.screen import LEGEND, Screen, table_of
from evalsvc.contract.sentences import paragraph
from evalsvc.contract.wording import counted

UNTRIED = "The bundle has no verdict. It was chosen on these attempts, so try it afresh before you merge it."


def _verdict(screen: Screen, comparison: Comparison | None) -> str:
    if not comparison:
        return UNTRIED if screen.bundle else ""
    told = Presentation(comparison)
    return paragraph("The bundle, on fresh runs:", told.withdrawal, told.headline, told.caution)


def show_screen(screen: Screen, comparison: Comparison | None) -> None:
    terminal.heading(f"Screen {screen.name}", f" ({short(screen.id)}), on {counted(screen.pairs, 'pair')}")
    table = table_of(screen.changes)
    terminal.table(table.headings, cells_of(table))
    terminal.say(Styled(LEGEND, "dim"))
    terminal.heading(screen.summary)
    if verdict := _verdict(screen, comparison):
        terminal.say(Styled(verdict, f"bold {COLOURS[Presentation(comparison).tone] if comparison else ''}"))
    if comparison:
        terminal.warn(comparison.warnings)


def as_markdown(screen: Screen, comparison: Comparison | None, page: str) -> str:
    verdict = markdown.escaped(_verdict(screen, comparison))
    blocks = (
        f"### evalsvc screen: {markdown.escaped(screen.name)}",
        f"**{markdown.escaped(screen.summary)}** {verdict}".strip(),
        markdown.table_of(table_of(screen.changes)),
        f"{markdown.escaped(LEGEND)} {markdown.link_to('The screen', page)}",
        markdown.warning_list(comparison.warnings if comparison else ()),
    )
    return "\n\n".join(filter(None, blocks)) + "\n"
