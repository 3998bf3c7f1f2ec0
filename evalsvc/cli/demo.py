import click


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="By default 8000, or a free one if that is taken.")
def demo(port: int | None) -> None:
    """Serve a generated benchmark from a throwaway folder, and take it to a verdict."""
    from evalsvc.demo.hosting import host_demo

    host_demo(port)
