"""The fields that say which plan, harness and configuration a run or a schedule is of."""

from django import forms

from evalsvc.admin.kit.choices import MOST_CHOICES, harness_names, plan_choices
from evalsvc.admin.kit.forms import ActForm
from runs.models.standing import standing_baselines


class SettingForm(ActForm):
    plan = forms.ChoiceField()
    harness = forms.CharField(help_text="Your scaffold. Keep its name while its prompts, tools and skills change.")
    configuration = forms.CharField(
        required=False,
        empty_value=None,
        help_text="The nearest published one. Left empty, it is that of the plan's baseline, or else the plan's own.",
    )

    def prepare(self) -> None:
        super().prepare()
        self.set_choices("plan", plan_choices(self.actor, self["plan"].value()))
        self.set_suggestions("harness", names := harness_names(self.actor))
        if len(names) == 1:
            self.fields["harness"].initial = names[0]
        measured = standing_baselines(self.actor).order_by("configuration").values_list("configuration", flat=True)
        self.set_suggestions("configuration", measured.exclude(configuration="").distinct()[:MOST_CHOICES])
