from django.apps import apps


def every_row():
    """What the database holds, as text by model."""
    return {
        model._meta.label: sorted(
            repr([bytes(value) if isinstance(value, memoryview) else value for value in row])
            for row in model._base_manager.values_list()
        )
        for model in apps.get_models()
    }
