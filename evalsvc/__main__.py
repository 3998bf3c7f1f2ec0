from evalsvc.cli.main import main

main(prog_name="evalsvc")
