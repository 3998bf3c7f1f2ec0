from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.renderers import OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.routers import SimpleRouter

from evalsvc.core import health
from evalsvc.core.api.news import DeliveryViews, EventViews, WebhookViews
from evalsvc.core.api.people import MemberViews, TokenViews
from evalsvc.core.api.problems import no_such_route
from evalsvc.web.admin.site import site
from evalsvc.web.api.plans import PlanViews
from evalsvc.web.api.searches import SearchViews
from planner.api.analyses import BacktestViews, RankingViews
from planner.api.defects import DefectViews
from planner.api.snapshots import SnapshotViews
from runs.api.runs import HarnessViews, RunViews
from runs.api.schedules import RebaselineViews, ScheduleViews
from runs.api.verdicts import BaselineViews, ComparisonViews

router = SimpleRouter()
for prefix, views in {
    "runs": RunViews,
    "baselines": BaselineViews,
    "comparisons": ComparisonViews,
    "plans": PlanViews,
    "snapshots": SnapshotViews,
    "rankings": RankingViews,
    "searches": SearchViews,
    "backtests": BacktestViews,
    "defects": DefectViews,
    "schedules": ScheduleViews,
    "rebaselines": RebaselineViews,
    "harnesses": HarnessViews,
    "events": EventViews,
    "webhooks": WebhookViews,
    "deliveries": DeliveryViews,
    "members": MemberViews,
    "tokens": TokenViews,
}.items():
    router.register(prefix, views)

schema = SpectacularAPIView.as_view(
    renderer_classes=[OpenApiJsonRenderer2, *SpectacularAPIView.renderer_classes],  # JSON unless asked otherwise
    content_negotiation_class=DefaultContentNegotiation,
)
api = [
    *router.urls,
    path("schema/", schema, name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="docs"),
]

urlpatterns = [
    path("api/v1/", include(api)),
    re_path("^api/", no_such_route),
    path("admin/", site.urls),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("", RedirectView.as_view(url="/admin/")),
]
