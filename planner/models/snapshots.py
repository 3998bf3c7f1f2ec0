from django.db import models

from evalsvc.core.models import Job, Owned
from evalsvc.refusal import Refusal


class Snapshot(Job):
    """One imported set of published trials. Its configurations and tasks count only once it is done."""

    performer = "planner.snapshots.importing.perform_import"

    name = models.TextField()
    sha256 = models.TextField()
    tasks_sha256 = models.TextField(blank=True)
    columns = models.JSONField(default=dict)
    where = models.JSONField(default=dict)
    scorer = models.TextField(blank=True)
    scale = models.TextField(blank=True)
    source_url = models.TextField(blank=True)
    source_sha256 = models.TextField(blank=True)
    rates_digest = models.TextField(blank=True)  # With other rates, the same file makes another snapshot.
    file_name = models.TextField()
    upload = models.UUIDField()
    tasks_upload = models.UUIDField(null=True)
    runs = models.JSONField(default=list)  # The ids of the team's own runs, if it was made from those.

    format = models.TextField(blank=True)
    trial_count = models.IntegerField(null=True)
    task_count = models.IntegerField(null=True)
    configuration_count = models.IntegerField(null=True)
    model_count = models.IntegerField(null=True)
    min_runs = models.IntegerField(null=True, help_text="The commonest size of a cell.")
    cell_sizes = models.JSONField(default=dict)  # runs → cells
    partial_scores = models.BooleanField(default=False)  # some score lies between 0 and 1
    excluded = models.JSONField(default=dict)
    trials_priced_by_rate = models.IntegerField(default=0, help_text="Those whose cost comes from their tokens.")
    notes = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.name

    @property
    def publisher_sha256(self) -> str:
        """The hash of the file at `source_url`. A table may be a conversion of it, so its own hash does not count."""
        return self.source_sha256 or (self.sha256 if self.format == "deepswe" else "")

    def require_inputs(self) -> None:
        uploads = set(filter(None, (self.upload, self.tasks_upload)))
        if set(UploadChunk.objects.filter(upload__in=uploads).values_list("upload", flat=True)) != uploads:
            raise Refusal.conflict("upload_gone", "The uploaded file is kept for only an hour. Import it again.")

    def complete_cells(self, min_runs: int) -> int:
        return sum(cells for runs, cells in self.cell_sizes.items() if int(runs) >= min_runs)


class SnapshotPart(models.Model):
    name = models.TextField()
    position = models.IntegerField()  # in order of name, as the method sorts them
    trial_count = models.IntegerField()
    mean_score = models.FloatField()

    class Meta:
        abstract = True
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["snapshot", "position"], name="one_%(class)s_per_position"),
            models.UniqueConstraint(fields=["snapshot", "name"], name="one_%(class)s_per_name"),
        ]

    def __str__(self) -> str:
        return self.name


class Configuration(SnapshotPart):
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="configurations", db_index=False)
    full_score = models.FloatField()
    task_count = models.IntegerField()
    full_suite_usd = models.FloatField(null=True, help_text="One run of every task; unpriced ones count at the mean.")
    cells = models.BinaryField()  # planner.snapshots.packing.CELL


class SnapshotTask(SnapshotPart):
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="tasks", db_index=False)
    configuration_count = models.IntegerField()
    details = models.JSONField(default=dict)  # title, description, language, repository, repository_url
    runs = models.BinaryField()  # planner.snapshots.packing.RUN


class UploadChunk(Owned):
    """A compressed piece of an upload, kept until its import ends. Workers share a database, not a disk."""

    upload = models.UUIDField(db_index=True)
    position = models.IntegerField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.upload}, part {self.position}"


class CurveFit(models.Model):
    """A curve for each of a snapshot's tasks. It has its own row, so that loading a snapshot stays light."""

    snapshot = models.OneToOneField(Snapshot, models.CASCADE, related_name="curve_fit")
    curves = models.JSONField()  # planner.method.fit.curve_fit.SnapshotCurves

    def __str__(self) -> str:
        return f"Curves of {self.snapshot}"
