"""A run's commit was a key of its metadata. It stays there too."""

from typing import Any

from django.db import migrations


def copy_commits(apps: Any, schema_editor: Any) -> None:
    runs, baselines = (apps.get_model("runs", name).objects for name in ("Run", "Baseline"))
    for id, metadata in list(runs.filter(metadata__has_key="commit").values_list("id", "metadata")):
        runs.filter(pk=id).update(commit=str(metadata["commit"] or ""))
    for id in list(baselines.filter(runs__commit__gt="").values_list("id", flat=True).distinct()):
        if len(commits := set(runs.filter(baselines=id, commit__gt="").values_list("commit", flat=True))) == 1:
            baselines.filter(pk=id).update(commit=commits.pop())


class Migration(migrations.Migration):
    dependencies = [("runs", "0017_code_controls_and_charges")]
    operations = [migrations.RunPython(copy_commits, migrations.RunPython.noop)]
