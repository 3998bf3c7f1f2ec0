import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import evalsvc.core.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("planner", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Harness",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=evalsvc.core.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("created_by", models.TextField(blank=True, editable=False)),
                ("name", models.TextField()),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.team"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "harnesses",
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Baseline",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=evalsvc.core.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("created_by", models.TextField(blank=True, editable=False)),
                ("configuration", models.TextField(blank=True)),
                ("reason", models.TextField(choices=[("adopted", "Adopted"), ("remeasured", "Remeasured")])),
                ("void", models.BooleanField(default=False, help_text="One of its runs is void.")),
                ("score", models.FloatField()),
                ("predicted_full_score", models.FloatField(help_text="On the rank scale only.", null=True)),
                ("published_score", models.FloatField(null=True)),
                ("harness_gap", models.FloatField(null=True)),
                ("cost_usd", models.FloatField(help_text="Of one run; null if any result has no cost.", null=True)),
                ("cost_ratio", models.FloatField(null=True)),
                ("task_costs", models.JSONField(default=dict)),
                ("drift", models.JSONField(null=True)),
                ("warnings", models.JSONField(default=list)),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="baselines", to="planner.plan"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.team"
                    ),
                ),
                (
                    "harness",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="baselines", to="runs.harness"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=evalsvc.core.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("created_by", models.TextField(blank=True, editable=False)),
                ("label", models.TextField(blank=True)),
                ("configuration", models.TextField(blank=True)),
                ("metadata", models.JSONField(default=dict)),
                ("errors_as_zero", models.JSONField(default=list)),
                ("ignore_other_tasks", models.BooleanField(default=False)),
                (
                    "status",
                    models.TextField(
                        choices=[("complete", "Complete"), ("incomplete", "Incomplete"), ("void", "Void")]
                    ),
                ),
                ("missing", models.JSONField(default=dict)),
                ("score", models.FloatField(help_text="Over the tasks that have a counted result.", null=True)),
                ("cost_usd", models.FloatField(help_text="The known part of the counted results' cost.", null=True)),
                ("result_count", models.IntegerField(help_text="Counted results.")),
                ("unpriced_count", models.IntegerField()),
                ("error_count", models.IntegerField(help_text="Results that are kept but not counted.")),
                ("warnings", models.JSONField(default=list)),
                ("voided_at", models.DateTimeField(null=True)),
                ("voided_by", models.TextField(blank=True)),
                ("void_reason", models.TextField(blank=True)),
                (
                    "harness",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="runs", to="runs.harness"
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="runs",
                        to="planner.plan",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.team"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=evalsvc.core.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("created_by", models.TextField(blank=True, editable=False)),
                ("configuration", models.TextField(blank=True)),
                ("accept", models.JSONField(default=list)),
                ("void", models.BooleanField(default=False, help_text="One of its runs is void.")),
                ("family", models.TextField(db_index=True)),
                ("candidate_digest", models.TextField()),
                ("decision", models.TextField()),
                ("p_value", models.FloatField(help_text="Of the deciding test.", null=True)),
                ("headline", models.TextField()),
                ("summary", models.TextField()),
                ("score", models.JSONField()),
                ("cost", models.JSONField()),
                ("tasks", models.JSONField()),
                ("errors", models.JSONField()),
                ("broken", models.JSONField(null=True)),
                ("look", models.JSONField(null=True)),
                ("next_step", models.JSONField(null=True)),
                ("baseline_age_days", models.FloatField()),
                ("warnings", models.JSONField(default=list)),
                (
                    "against",
                    models.ForeignKey(
                        help_text="The baseline used by default.",
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="comparisons",
                        to="runs.baseline",
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="comparisons", to="planner.plan"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.team"
                    ),
                ),
                (
                    "harness",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="comparisons", to="runs.harness"
                    ),
                ),
                ("baseline", models.ManyToManyField(related_name="as_baseline", to="runs.run")),
                ("candidate", models.ManyToManyField(related_name="as_candidate", to="runs.run")),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="baseline",
            name="runs",
            field=models.ManyToManyField(related_name="baselines", to="runs.run"),
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=evalsvc.core.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("created_by", models.TextField(blank=True, editable=False)),
                ("configuration", models.TextField(blank=True)),
                ("day_of_month", models.IntegerField(help_text="A shorter month uses its last day.")),
                ("time", models.TimeField()),
                ("timezone", models.TextField()),
                ("active", models.BooleanField()),
                ("next_month", models.DateField(null=True)),
                ("next_due_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "harness",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="schedules", to="runs.harness"
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="schedules", to="planner.plan"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.team"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Rebaseline",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=evalsvc.core.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("created_by", models.TextField(blank=True, editable=False)),
                ("month", models.DateField(help_text="Its first day.")),
                ("due_at", models.DateTimeField()),
                ("configuration", models.TextField(blank=True)),
                ("outcome", models.TextField(blank=True)),
                ("holder", models.TextField(blank=True)),
                ("claimed_by", models.TextField(blank=True)),
                ("claimed_until", models.DateTimeField(null=True)),
                (
                    "baseline",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="rebaselines",
                        to="runs.baseline",
                    ),
                ),
                (
                    "harness",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="rebaselines", to="runs.harness"
                    ),
                ),
                (
                    "plan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="rebaselines", to="planner.plan"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.team"
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rebaselines",
                        to="runs.schedule",
                    ),
                ),
            ],
            options={
                "verbose_name": "re-baseline",
                "ordering": ["-id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=evalsvc.core.models.base.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("created_by", models.TextField(blank=True, editable=False)),
                ("position", models.IntegerField()),
                ("results", models.JSONField()),
                ("late_costs", models.JSONField(default=list)),
                ("notes", models.JSONField(default=list)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="runs.run",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.team"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddIndex(
            model_name="harness",
            index=models.Index(fields=["team", "id"], name="runs_harnes_team_id_4187ed_idx"),
        ),
        migrations.AddConstraint(
            model_name="harness",
            constraint=models.UniqueConstraint(fields=("team", "name"), name="one_harness_per_name"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["team", "id"], name="runs_run_team_id_1d9a1b_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["plan", "id"], name="runs_run_plan_id_a4e788_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["team", "status", "id"], name="runs_run_team_id_f9639c_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["team", "label", "id"], name="runs_run_team_id_9da140_idx"),
        ),
        migrations.AddIndex(
            model_name="comparison",
            index=models.Index(fields=["team", "id"], name="runs_compar_team_id_c4ec7a_idx"),
        ),
        migrations.AddIndex(
            model_name="baseline",
            index=models.Index(fields=["team", "id"], name="runs_baseli_team_id_485fb8_idx"),
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(fields=["team", "id"], name="runs_schedu_team_id_e269bd_idx"),
        ),
        migrations.AddIndex(
            model_name="rebaseline",
            index=models.Index(fields=["team", "id"], name="runs_rebase_team_id_12f159_idx"),
        ),
        migrations.AddConstraint(
            model_name="rebaseline",
            constraint=models.UniqueConstraint(fields=("schedule", "month"), name="one_rebaseline_per_month"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(fields=("run", "position"), name="one_submission_per_position"),
        ),
    ]
