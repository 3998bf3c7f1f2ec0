"""The folders of a runner's attempts. They are its memory too, so neither cron nor a restart resets the count."""

import hashlib
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

from evalsvc.client.http import encode
from evalsvc.contract.runs import Rebaseline
from evalsvc.contract.wording import counted

UNSENT = "unsent"  # a file in an attempt's folder, from the command's success until the service has answered


@dataclass(frozen=True)
class Retries:
    """Counted for each re-baseline and `command`, so a corrected command starts afresh."""

    folder: Path
    command: object  # the line, and how the plan is exported for it
    most: int
    wait_seconds: int

    def unsent(self, rebaseline: Rebaseline) -> Path | None:
        """An attempt whose results were paid for, but did not get through."""
        return next((each for each in self._earlier(rebaseline) if (each / UNSENT).exists()), None)

    def obstacle(self, rebaseline: Rebaseline) -> str | None:
        """Why nothing may be done for it now."""
        if not (earlier := self._earlier(rebaseline)) or self.unsent(rebaseline):
            return None
        tried = f"{counted(len(earlier), 'attempt')} with this command did not finish it"
        if len(earlier) >= self.most:
            return f"{tried}, so no more is spent. Mend the cause, then raise --max-attempts."
        ready_at = max(each.stat().st_mtime for each in earlier) + self.wait_seconds * 2 ** min(len(earlier) - 1, 10)
        if self.wait_seconds and time.time() < ready_at:
            when = datetime.fromtimestamp(ready_at)
            return f"{tried}. The next comes after {when:%Y-%m-%d %H:%M}, or at once with --retry-after 0."
        return None

    def begin(self, rebaseline: Rebaseline) -> Path:
        """A new folder that only this user can read, since a harness's output holds keys. Its time is the attempt's."""
        (home := self.folder / rebaseline.id).mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix=self._prefix(rebaseline), dir=home))

    def _earlier(self, rebaseline: Rebaseline) -> list[Path]:
        return list((self.folder / rebaseline.id).glob(f"{self._prefix(rebaseline)}*"))

    def _prefix(self, rebaseline: Rebaseline) -> str:
        """An open re-baseline follows its schedule to another plan or harness, which is other work."""
        work = [self.command, rebaseline.plan, rebaseline.harness, rebaseline.configuration]
        return f"{hashlib.sha256(encode(work)).hexdigest()[:8]}-"
