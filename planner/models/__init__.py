from planner.models.analyses import Backtest, Ranking, Search
from planner.models.plans import Defect, Plan
from planner.models.snapshots import Configuration, Snapshot, SnapshotTask, UploadChunk

__all__ = [
    "Backtest",
    "Configuration",
    "Defect",
    "Plan",
    "Ranking",
    "Search",
    "Snapshot",
    "SnapshotTask",
    "UploadChunk",
]
