"""The harnesses that `try` can run with no command of the team's."""

from evalsvc.trying.adapters.adapter import Adapter
from evalsvc.trying.adapters.harbor import Harbor
from evalsvc.trying.adapters.inspect_ai import Inspect
from evalsvc.trying.adapters.promptfoo import Promptfoo
from evalsvc.trying.adapters.pytest import Pytest

# Most repositories have tests of pytest besides their evaluation, so it comes last.
ADAPTERS: dict[str, type[Adapter]] = {each.name: each for each in (Inspect, Promptfoo, Harbor, Pytest)}
