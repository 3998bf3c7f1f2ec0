from planner.method.screen.progress import Progress


def played(measure, count, attempt, *, repeat=1, seed=0):
    """A screen of `count` changes, taken to its end. `attempt(task, combination)` gives a score and a cost."""
    progress = Progress.begin(measure, [f"c{at}" for at in range(count)], repeat, seed)
    for _ in range(50):
        for combination, slots in progress.open_slots().items():
            for slot in slots:
                slot.take(*attempt(slot.task, combination))
        progress.advance()
    assert progress.effects
    return progress
