"""The Python API. It does what the command line does, returns typed objects, raises `Refusal`, and never prints."""

from evalsvc.client.errors import Misuse, Unreachable
from evalsvc.client.experiments import ExperimentMethods
from evalsvc.client.listener import Listener
from evalsvc.client.plans import PlanMethods
from evalsvc.client.runs import RunMethods
from evalsvc.client.schedules import ScheduleMethods
from evalsvc.client.tracking import TrackingMethods
from evalsvc.client.trials import TrialMethods
from evalsvc.refusal import Refusal

__all__ = ["Client", "Listener", "Misuse", "Refusal", "Unreachable"]


class Client(TrialMethods, PlanMethods, ExperimentMethods, RunMethods, TrackingMethods, ScheduleMethods):
    """One team's view of the service. Threads may share it.

    A plan, a run or a snapshot is given by its name, its id or its object.
    """
