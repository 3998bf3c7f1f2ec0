import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0013_scale"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="harness",
            name="has_upgrades",
        ),
        migrations.AddField(
            model_name="comparison",
            name="confirms",
            field=models.ForeignKey(
                help_text="The one whose finding these fresh runs test.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="runs.comparison",
            ),
        ),
        migrations.AddField(
            model_name="experiment",
            name="earlier_looks",
            field=models.IntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="baseline",
            name="stage",
            field=models.IntegerField(help_text="On a plan in stages, the last that all its runs cover.", null=True),
        ),
    ]
