"""The Python API. It does what the command line does, returns typed objects, raises `Refusal`, and never prints."""

from evalsvc.client.changes import ChangeMethods
from evalsvc.client.experiments import ExperimentMethods
from evalsvc.client.schedules import ScheduleMethods
from evalsvc.client.trials import TrialMethods
from evalsvc.contract.listener import Listener
from evalsvc.refusal import Misuse, Refusal, Unreachable

__all__ = ["Client", "Listener", "Misuse", "Refusal", "Unreachable"]


class Client(TrialMethods, ExperimentMethods, ChangeMethods, ScheduleMethods):
    """One team's view of the service. Threads may share it.

    A plan, a run or a snapshot is given by its name, its id or its object.
    """
