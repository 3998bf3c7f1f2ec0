#!/usr/bin/env python
import sys

from evalsvc.startup import manage

if __name__ == "__main__":
    manage(sys.argv[1:])
