"""The service on either of its stacks, with a way behind the API for tests that break things."""

import re
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import psutil
import psycopg

from tests.live.servers import Postgres, Redis
from tests.live.service import Service

EMBEDDED, SERVERS = STACKS = ("sqlite-folder", "postgresql-redis")
JOB_TABLES = ("planner_snapshot", "planner_ranking", "planner_search", "planner_backtest")


class Stack(Service):
    postgres = redis = None

    def query(self, statement):
        url = self.environment.get("DATABASE_URL")
        connection = psycopg.connect(url) if url else sqlite3.connect(self.home / "evalsvc.sqlite3", 30)
        with closing(connection), connection:
            return connection.execute(statement).fetchall()

    def count_jobs(self, condition):
        return sum(self.query(f"SELECT count(*) FROM {table} WHERE {condition}")[0][0] for table in JOB_TABLES)

    def part(self, name):
        """The parent process of web, worker, chores or beat."""
        return psutil.Process(int(re.findall(rf"Started {name} as process (\d+)", self.log.read_text())[-1]))


@contextmanager
def running(stack, home, **variables):
    with ExitStack() as held:
        service = Stack(home, **variables)
        if stack == SERVERS:
            service.postgres, service.redis = held.enter_context(Postgres()), held.enter_context(Redis())
            service.environment |= {"DATABASE_URL": service.postgres.new_database(), "REDIS_URL": service.redis.url}
        yield held.enter_context(service)
