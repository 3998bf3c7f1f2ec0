"""A queue of changes in a two-level factorial design, so that every attempt informs every change."""
