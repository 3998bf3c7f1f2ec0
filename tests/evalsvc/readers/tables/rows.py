"""Small tables, and the scores that are read from them."""

from tests.evalsvc.readers.harness_files import results
from tests.planner.formats import trial_files


def scores(content, **options):
    return [result.score for result in results(content, **options)]


def table(header, *rows):
    return "\n".join([header, *rows]) + "\n"


def trial_scores(content, **options):
    return [score for _, _, score, _ in trial_files.plain(trial_files.imported(content, **options).trials)[0]]


def arms(header, first, second):
    rows = [f"{task},{value},{score}" for value, score in ((first, 0), (second, 1)) for task in "abc"]
    return table(f"task,{header},score", *rows)
