"""The folders of a runner's attempts. They are its memory too, so neither cron nor a restart resets the count."""

import hashlib
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

from evalsvc.cli.client import encode
from evalsvc.cli.views.figures import amount


@dataclass(frozen=True)
class Attempts:
    """Counted for each re-baseline and command line, so a corrected line starts afresh."""

    folder: Path
    line: str
    most: int
    wait_seconds: int

    def obstacle(self, rebaseline_id: str) -> str | None:
        """Why the command may not run for it now."""
        earlier = list((self.folder / rebaseline_id).glob(f"{self._prefix}*"))
        if not earlier:
            return None
        tried = f"{amount(len(earlier), 'attempt')} with this command did not finish it"
        if len(earlier) >= self.most:
            return f"{tried}, so no more is spent. Mend the cause, then raise --max-attempts."
        ready_at = max(each.stat().st_mtime for each in earlier) + self.wait_seconds * 2 ** min(len(earlier) - 1, 10)
        if self.wait_seconds and time.time() < ready_at:
            when = datetime.fromtimestamp(ready_at)
            return f"{tried}. The next comes after {when:%Y-%m-%d %H:%M}, or at once with --retry-after 0."
        return None

    def begin(self, rebaseline_id: str) -> Path:
        """A new folder that only this user can read, since a harness's output holds keys. Its time is the attempt's."""
        (home := self.folder / rebaseline_id).mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix=self._prefix, dir=home))

    @property
    def _prefix(self) -> str:
        return f"{hashlib.sha256(encode(self.line)).hexdigest()[:8]}-"
