from evalsvc.client import Client
from tests.evalsvc.admin.visiting import logged_in, read, url
from tests.evalsvc.readers.tables.packing import write_folder
from tests.runs.experiments.test_experiments import add, experiment, solving


def test_an_experiment_from_labels_to_markdown(cli, submit, sheet):
    submit(sheet(0.3), "--label", "main", "--set-baseline")
    for label, score, cost in (("small", 0.31, 0.5), ("@large|x", 0.8, 3), ("small-2", 0.32, 0.6)):
        submit(sheet(score, cost), "--label", label)
    shown = cli("experiment", "models", "small,small-2", "@large|x", "--accept", "mixed_labels").stdout
    assert "@large|x wins" in shown
    assert [line.split()[0] for line in shown.splitlines() if "frontier  " in line] == ["@large|x", "small"]
    row = next(line for line in cli("experiment", "models", "--markdown").stdout.splitlines() if "winner" in line)
    assert row.startswith(r"| @&#8288;large\|x | winner, frontier | 80.")

    submit(sheet([0.9, 0.7] * 4, 2), "--label", "medium")
    again = cli.json("experiment", "models", "--add", "medium")
    assert (again["winner"], again["cheapest_leader"]) == (None, "medium")
    assert cli.json("show", "experiment", "models") == again
    assert "models" in cli("list", "experiments", "--plan", "picked").stdout
    assert "Did you mean models" in cli("experiment", "model", exits=3).stderr
    cli("experiment", "models", "small", "--add", "--no-baseline", exits=2)


def test_the_client_takes_runs_as_objects(cli, submit, sheet):
    client = Client()
    first, second, third = (
        client.submit(sheet(x), plan="picked", harness="ci", label=f"r{x}") for x in (0.2, 0.5, 0.9)
    )
    found = client.experiment("e", [second], baseline=first)
    assert (found.winner, found.candidates[0].decision) == (None, "adopt")
    assert client.add_candidates(found, third).winner == "r0.9"


def test_a_folder_of_submissions_is_imported_once(cli, tmp_path):
    rows = "task,split,score\na,dev,1\nb,dev,0\nc,test,1\n"
    folder = write_folder(tmp_path / "board", {"small/results.csv": rows, "large.csv": rows, "notes.txt": "May"})
    done = cli("import", folder, "--where", "split=dev")
    assert "Snapshot board: 4 trials, 2 tasks, 2 configurations" in done.stdout
    assert "notes.txt" in done.stderr
    assert cli.json("import", folder, "--where", "split=dev")["id"] in done.stdout


def test_a_winner_that_took_more_runs_is_doubted_wherever_it_is_named(cli, api):
    plan = api.picked_plan("abcdefghijklmn", name="wide")
    found = experiment(api, first := solving(api, plan, 7, "a"), solving(api, plan, 2, "b"))
    assert (found["winner"], found["warnings"]) == (None, [])
    add(api, found, [first, solving(api, plan, 14, "a")])
    again = add(api, found)
    assert again["winner"] == "a"
    listed = read(logged_in("owner"), url("runs_experiment_changelist")).text
    assert all("looked" in text for text in (again["summary"], listed, cli("list", "experiments").stdout))
