"""Which code runs: the work tree, its history, and private checkouts of other commits."""
