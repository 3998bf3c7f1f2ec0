"""Runs a command with EVALSVC_TEST_DATABASE_URL pointing at a throwaway PostgreSQL."""

import os
import subprocess
import sys

from tests.live.servers import Postgres

if __name__ == "__main__":
    with Postgres() as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"EVALSVC_TEST_DATABASE_URL": server.new_database()}))
