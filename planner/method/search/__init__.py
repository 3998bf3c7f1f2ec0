"""The search for the tasks and repetitions that show a published difference most clearly; see docs/search.md."""

from planner.method.search.evidence import TaskEvidence, pair_evidence
from planner.method.search.feasibility import check_feasible
from planner.method.search.request import SearchRequest
from planner.method.search.result import SearchResult
from planner.method.search.run import run_search

__all__ = ["SearchRequest", "SearchResult", "TaskEvidence", "check_feasible", "pair_evidence", "run_search"]
