import csv
import io
import json
import math
import os
import pty
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from logitd.cli.advice import as_options
from logitd.cli.main import COMMANDS, build_app
from logitd.cli.options import read_value
from logitd.client import connection
from logitd.schemas.params import TrainParams

PENGUINS = str(Path(__file__).parents[2] / "examples" / "penguins.csv")
ROW = ["bill_depth_mm=20", "body_mass_g=4500"]
ENDLESS = ["--solver=sgd", "--learning-rate=1e-6", "--tol=0", "--max-iter=1000000000"]
MAIN = "from logitd.cli.main import main; main()"


@pytest.fixture(scope="module")
def logitd(server):
    app = build_app(COMMANDS)

    def run(*arguments, code=0, url=server.url, **options):
        arguments = [str(argument) for argument in arguments]
        result = CliRunner().invoke(
            app, arguments, env={"LOGITD_URL": url}, catch_exceptions=False, **options
        )
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return run


@pytest.fixture(scope="module")
def model(logitd):
    options = ["--target=sex", "--features=bill_depth_mm,body_mass_g", "--penalty=none"]
    return logitd("train", PENGUINS, *options, "--name=cli", "--json")


def on_a_terminal(server, *arguments):
    screen, terminal = pty.openpty()
    env = {**server.env, "TERM": "xterm", "COLUMNS": "160"}
    command = [sys.executable, "-c", MAIN, *arguments]
    with subprocess.Popen(command, env=env, stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    return shown.decode()


def test_the_report_has_metrics_and_coefficients(logitd, model):
    lines = logitd("models", "show", "cli:1").stdout.splitlines()
    term = model["coefficients"]["items"][1]
    effect, line = (line for line in lines if line.startswith(term["term"]))
    assert effect.split()[1] in {f"{e['importance']:.4f}" for e in model["effects"]["items"]}
    figures = ["estimate", "std_error", "odds_ratio", "ratio_low"]
    assert {f"{term[key]:.4f}" for key in figures} <= set(line.split())
    [line] = [line for line in lines if line.startswith("ROC AUC")]
    assert f"{model['metrics']['validation']['roc_auc']:.4f}" in line


@pytest.mark.parametrize(
    ("name", "texts", "value"),
    [
        ("features", ['a, "b,c"', "d=e"], ["a", "b,c", "d=e"]),
        ("features", ["[mm]"], ["[mm]"]),
        ("types", ["a=text", "b=date"], {"a": "text", "b": "date"}),
        ("target", ["a,b=1"], "a,b=1"),
        ("positive_class", ["01"], "01"),
        ("alpha", ["cv"], "cv"),
        ("ordinal", ["true"], True),
        ("features", ["true"], ["true"]),
        ("threshold", ["recall=0.9"], {"recall": 0.9}),
        ("threshold", ['{"cost": {"fp": 1, "fn": 5}}'], {"cost": {"fp": 1, "fn": 5}}),
        ("initial_weights", ["1,-3"], [1, -3]),
        ("initial_weights", ["churn:3"], "churn:3"),
    ],
)
def test_options_are_read_by_the_parameters_type(name, texts, value):
    assert read_value(TrainParams.model_fields[name], texts) == value


def test_a_row_and_a_piped_file_score_alike(logitd, model):
    one = logitd("predict", "cli:1", *ROW, "--json")
    piped = "id,bill_depth_mm,body_mass_g\n007,20,4500\n"
    [row] = csv.DictReader(
        io.StringIO(logitd("predict", "cli:1", "-", "--keep=id", input=piped).stdout)
    )
    assert (row["id"], row["label"]) == ("007", "male")
    assert float(row["probability_male"]) == pytest.approx(one["probabilities"]["male"])
    warned = logitd("predict", "cli:1", "-", "--keep-others", input=piped + "008,20,9e9\n")
    assert warned.stdout.startswith('"id","label"')
    assert "1 of 2 rows have warnings" in warned.stderr


def test_a_penalized_report_is_against_the_reference_and_a_model_is_read_in_parts(logitd, tmp_path):
    options = ["--formula=sex ~ species + bill_depth_mm + body_mass_g", "--validation=none"]
    model = logitd("train", PENGUINS, *options, "--json")["id"]
    lines = logitd("models", "show", model).stdout.splitlines()
    levels = [line.split()[1:] for line in lines if line.startswith("species=")]
    estimates, ratios = zip(*(map(float, cells) for cells in levels), strict=True)
    assert estimates[0] == 0
    assert ratios == pytest.approx(list(map(math.exp, estimates)), rel=1e-3, abs=1e-4)
    assert logitd("models", "row", model, "--json")["species"] == "Adelie"
    logitd("models", "scorecard", model, code=4)
    logitd("models", "draw", model, "--boundary", "--column=body_mass_g", "-o", tmp_path / "b.svg")
    assert "bill_depth_mm" in (tmp_path / "b.svg").read_text()


@pytest.mark.parametrize("positive", ["female", "male"])
def test_an_interval_and_an_explanation_name_their_class(logitd, positive):
    options = ["--target=sex", "--features=bill_depth_mm,body_mass_g", "--penalty=none"]
    model = logitd("train", PENGUINS, *options, "--positive-class", positive, "--json")["id"]
    shown = logitd("predict", model, *ROW, "--explain", "--interval").stdout
    assert f"95% interval for {positive}:" in shown
    assert f"Log-odds towards {positive}" in shown


def test_options_that_cannot_apply_are_wrong_usage(logitd, model, tmp_path):
    logitd("predict", "cli:1", *ROW, "--decimal=,", code=2)
    logitd("predict", "cli:1", PENGUINS, "-o", tmp_path / "scores.xlsx", code=2)


def test_the_report_names_its_references_and_evaluating_warns(logitd):
    options = ["--target=species", "--features=sex", "--penalty=none", "--missing=drop"]
    report = logitd("train", PENGUINS, *options, "--name=cli-levels").stdout
    assert "Reference class: Adelie." in report
    assert "Reference levels: sex=female." in report
    shown = logitd("evaluate", "cli-levels", "-", input="species,sex\nGentoo,other\n").stdout
    assert "Warning (unseen_level)" in shown


def test_a_profile_says_how_the_file_was_read_and_what_training_would_refuse(logitd):
    text = "day;since;café\n03/04/2025;2024-01-31;a\n05/06/2025;2024-02-29;b\n"
    shown = logitd("datasets", "upload", "-", input=text.encode("cp1252")).stdout
    for part in ["'cp1252'", "delimiter ';'", "2024-01-31 to 2024-02-29", "--date-order"]:
        assert part in shown


def test_advice_names_options_as_they_are_typed(logitd):
    assert "`--target` is required" in logitd("train", PENGUINS, code=3).stderr
    advice = "`max_iter: 5`, `fit_intercept: false`, `standardize: true` or `rows`"
    assert as_options(advice) == "`--max-iter 5`, `--no-fit-intercept`, `--standardize` or `rows`"


def test_evaluating_on_the_training_file_gives_the_training_metrics(logitd, model):
    assert (
        f"{model['metrics']['train']['log_loss']:.4f}"
        in logitd("evaluate", "cli:1", PENGUINS).stdout
    )


def test_export_import_promote_and_roll_back(logitd, model, tmp_path):
    logitd("export", "cli:1", "-o", tmp_path / "model.json")
    assert "birds" in logitd("export", "cli:1", "--format=sql", "--table=birds").stdout
    for version in (1, 2):
        logitd("import", tmp_path / "model.json", "--name=cli-copy")
        assert logitd("promote", "cli-copy", "--json")["version"] == version
    logitd("promote", "cli-copy:1", "--expected-version=0", code=3)
    logitd("rollback", "cli-copy", "--expected-version=1", code=3)
    assert "is version 1" in logitd("rollback", "cli-copy").stdout
    assert "live" in logitd("models", "--name=cli-copy").stdout
    [live] = logitd("models", "--search=CLI-COP", "--aliased", "--json")
    assert live["version"] == 1
    assert [logitd(kind, "--search=?", "--json") for kind in ("jobs", "datasets")] == [[], []]
    assert logitd("key", "--json") == {"scope": "admin", "required": False}
    logitd("models", "delete", "cli-copy@live")
    logitd("models", "delete", "cli-copy", code=2)
    logitd("models", "delete", "cli-copy:1")
    assert [left["version"] for left in logitd("models", "--name=cli-copy", "--json")] == [2]


def test_datasets_and_jobs_are_listed_and_deleted(logitd):
    dataset = logitd("datasets", "upload", PENGUINS, "--json")["id"]
    assert "Adelie" in logitd("datasets", "show", dataset).stdout
    assert "Adelie" not in logitd("datasets", "reread", dataset, "--na-values", "Adelie").stdout
    job = logitd("train", "--dataset", dataset, "--target=species", "--no-wait").stdout.strip()
    assert "Gentoo" in logitd("jobs", "wait", job).stdout
    for kind, item in [("jobs", job), ("datasets", dataset)]:
        assert item in logitd(kind).stdout
        logitd(kind, "delete", item)
        logitd(kind, "show", item, code=4)


def test_exit_codes_tell_failures_apart(logitd, monkeypatch):
    logitd("train", "absent.csv", "--target=sex", code=2)
    assert logitd("train", PENGUINS, "--target=sx", "--json", code=3)["code"] == "unknown_column"
    assert logitd("predict", "absent", "x=1", code=4).stdout == ""
    job = logitd("train", PENGUINS, "--target=sex", *ENDLESS, "--no-wait", "--json")["id"]
    logitd("jobs", "wait", job, "--timeout=0", code=8)
    logitd("jobs", "cancel", job)
    logitd("jobs", "wait", job, code=7)
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        logitd("models", url=f"127.0.0.1:{deaf.getsockname()[1]}", code=6)


def test_the_key_comes_from_the_environment(logitd, start_server, monkeypatch):
    url = start_server("--workers", "0", api_key="a-key-for-the-cli").url
    monkeypatch.delenv("LOGITD_API_KEY", raising=False)
    assert "LOGITD_API_KEY" in logitd("models", url=url, code=5).stderr
    monkeypatch.setenv("LOGITD_API_KEY", "a-key-for-the-cli")
    assert logitd("models", "--json", url=url) == []


def test_users_text_is_neither_markup_nor_an_escape(server, tmp_path):
    rows = [
        {"[/bold]:smile:": i % 7, "kind": f"\x1b]0;owned\x07{i % 3}", "[red]y": f"[blink]{i % 2}"}
        for i in range(60)
    ]
    (tmp_path / "odd.json").write_text(json.dumps(rows))
    shown = on_a_terminal(server, "train", str(tmp_path / "odd.json"), "--target=[red]y")
    for literal in ["uploading", "[/bold]:smile:", "[red]y", "[blink]1", r"\x1b]0;owned\x07"]:
        assert literal in shown
    assert "\x1b]" not in shown


def test_client_commands_load_neither_numpy_nor_the_server(server):
    heavy = "{'numpy', 'pyarrow', 'fastapi', 'sqlalchemy', 'uvicorn'}"
    check = f"import atexit, sys; atexit.register(lambda: print({heavy} & set(sys.modules))); "
    for arguments in (["--help"], ["jobs"]):
        command = [sys.executable, "-c", check + MAIN, *arguments]
        done = subprocess.run(command, env=server.env, capture_output=True, text=True, check=True)
        assert done.stdout.endswith("set()\n")


def test_retraining_and_a_release_that_must_be_better(logitd, model):
    weak = ["--name=cli-proven", "--penalty=l2", "--alpha=100"]
    first = logitd("train", PENGUINS, "--from", model["id"], *weak, "--json")
    both = f"{first['dataset']},{model['dataset']}"
    second = logitd("train", "--from=cli-proven", "--dataset", both, "--penalty=none", "--json")
    assert (second["version"], second["datasets"]) == (2, both.split(","))
    assert "Stacked: 688 rows" in logitd("datasets", "show", both).stdout
    logitd("promote", "cli-proven:1")
    assert logitd("promote", "cli-proven:2", "--if-better-on", PENGUINS, "--json")["version"] == 2
    refusal = logitd("promote", "cli-proven:1", "--if-better-on", PENGUINS, code=9).stderr
    assert "cli-proven:1 is worse than cli-proven:2" in refusal
    logitd("promote", "cli-proven:1", "--decimal=,", code=2)
