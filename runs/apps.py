from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        # These modules need the models, which are loaded only now.
        from planner.signals import plan_archived
        from runs.baselines.schedules import stop_schedules

        plan_archived.connect(stop_schedules)
