from tests.evalsvc.cli.conftest import cli, sheet, submit, trials  # noqa: F401
