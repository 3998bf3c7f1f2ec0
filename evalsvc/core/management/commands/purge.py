"""The only way to erase history."""

import json
from typing import Any
from uuid import UUID

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection, transaction
from rest_framework.renderers import JSONRenderer

from evalsvc.core.events import record
from evalsvc.core.models import Receipt, Team


class Command(BaseCommand):
    help = "Erase a team with all that it owns, or one run's metadata. Earlier backups keep their copies."

    def add_arguments(self, parser: CommandParser) -> None:
        target = parser.add_mutually_exclusive_group(required=True)
        target.add_argument("--team", metavar="NAME", help="Erase this team, and its users who are in no other.")
        target.add_argument("--run", metavar="ID", type=UUID, help="Erase this run's metadata; its results stay.")
        parser.add_argument("--yes", "--no-input", "--noinput", action="store_true", help="Do not ask.")

    def handle(self, *, team: str | None, run: UUID | None, yes: bool, **_: Any) -> None:
        if run:
            found = apps.get_model("runs.Run").objects.filter(pk=run).first()
            what = f"the metadata of the run {run}"
        else:
            found = Team.objects.filter(name=team).first()
            what = f"the team {team}"
        if found is None:
            raise CommandError(f"There is no such {'run' if run else 'team'}: {run or team}.")
        if not (yes or _confirmed(what)):
            raise CommandError("Nothing was erased. Answer yes, or pass --yes.")
        (purge_metadata if run else purge_team)(found)
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still holds the old pages
        self.stdout.write(f"Erased {what}.")


def _confirmed(what: str) -> bool:
    try:
        return input(f"Erase {what} for good? Type yes: ").strip() == "yes"
    except EOFError:
        return False


@transaction.atomic
def purge_team(team: Any) -> None:
    Team.objects.select_for_update().get(pk=team.pk)  # nothing may be added to it meanwhile
    users = list(User.objects.filter(memberships__team=team).values_list("pk", flat=True))
    team.delete()
    User.objects.filter(pk__in=users, memberships=None, is_superuser=False).delete()


@transaction.atomic
def purge_metadata(run: Any) -> None:
    """The stored answers to idempotent requests hold copies. They stay, so that a repeat still adds nothing."""
    erased: dict[str, Any] = {"metadata": {}}
    if run.commit and run.commit == str(run.metadata.get("commit")):  # It was copied from there.
        run.baselines.update(commit="")
        run.commit, erased["commit"] = "", None
    run.metadata = {}
    run.save(update_fields=["metadata", "commit"])
    receipts = Receipt.objects.filter(member__team=run.team_id)
    for receipt in receipts.iterator(100):
        if str(run.pk).encode() in receipt.content and (answer := json.loads(receipt.content)).get("id") == str(run.pk):
            receipt.body = Receipt.packed(JSONRenderer().render(answer | erased))
            receipt.save(update_fields=["body"])
    record("run.purged", run, f"The operator erased the metadata of {run}.", by=None, plan_name=run.plan.name)
