from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    GATE_FAILED = 1
    USAGE = 2
    REFUSED = 3
    UNREACHABLE = 4
    INCOMPLETE = 5
    UNDECIDED = 6  # at the cap, or at a gate
    FAULT = 70  # of this program; EX_SOFTWARE
    INTERRUPTED = 130  # as a shell reports SIGINT
    BROKEN_PIPE = 141  # and SIGPIPE
