"""The commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import calkit
from calkit._errors import InputError
from calkit.cli import _options as given
from calkit.cli._terminal import check_outputs, plain_errors, progress_bar, say

if TYPE_CHECKING:
    from calkit import Check
    from calkit.files._roles import Roles

_EXIT_CODES = {"fail": 1, "inconclusive": 3, "pass": 0}  # The gravest first.

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(wanted: bool) -> None:
    if wanted:
        say(f"calkit {calkit.__version__}")
        raise typer.Exit


@app.callback()
def _calkit(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Can a model's probabilities be trusted? Start with: calkit report FILE -o report.html."""


@app.command()
def report(
    files: given.Files,
    label: given.Label = None,
    prob: given.Probs = None,
    by: given.By = None,
    weight: given.Weight = None,
    cluster: given.Cluster = None,
    pos_label: given.PosLabel = None,
    logits: given.Logits = False,
    counts: given.Counts = False,
    sheet: given.Sheet = None,
    drop_bad_rows: given.DropBadRows = False,
    as_json: given.Json = False,
    output: given.Saved = None,
) -> None:
    """Say whether the predictions are calibrated, and where not."""
    with plain_errors():
        from calkit.files._roles import Roles

        roles = Roles(label, tuple(prob or ()), by, weight, cluster, (), pos_label, logits)
        result = _scored(files, roles, sheet, drop_bad_rows, counts, output)
        say(json.dumps(result.to_dict(), indent=1) if as_json else result)


@app.command()
def check(
    files: given.Files,
    oe: Annotated[
        tuple[float, float],
        typer.Option(metavar="LOW HIGH", help="The tolerance for observed over expected events."),
    ] = (0.8, 1.25),
    slope: Annotated[
        tuple[float, float], typer.Option(metavar="LOW HIGH", help="The tolerance for the slope.")
    ] = (0.8, 1.25),
    min_auroc: Annotated[float | None, typer.Option(metavar="LOW", help="The least AUROC.")] = None,
    label: given.Label = None,
    prob: given.Probs = None,
    by: given.By = None,
    weight: given.Weight = None,
    cluster: given.Cluster = None,
    pos_label: given.PosLabel = None,
    logits: given.Logits = False,
    counts: given.Counts = False,
    sheet: given.Sheet = None,
    drop_bad_rows: given.DropBadRows = False,
    as_json: given.Json = False,
    output: given.Saved = None,
) -> None:
    """Gate a pipeline: exit 0 for pass, 1 for fail, 3 for inconclusive, 2 for bad input.

    With several models or subgroups, the worst result decides.
    """
    with plain_errors():
        from calkit._inputs.options import read_limits, read_share
        from calkit.files._roles import Roles

        tolerances: dict[str, Any] = {"oe": oe, "slope": slope} | (
            {} if min_auroc is None else {"auroc": (min_auroc, None)}
        )
        if min_auroc is not None:
            read_share(min_auroc, "--min-auroc", 0.7)
        for name, pair in tolerances.items():
            read_limits(pair, f"--{name}")
        roles = Roles(label, tuple(prob or ()), by, weight, cluster, (), pos_label, logits)
        result = _scored(files, roles, sheet, drop_bad_rows, counts, output)
        checks = {
            (model, group): each.check(**tolerances)
            for model, whole in getattr(result, "reports", {None: result}).items()
            for group, each in {None: whole, **whole.groups}.items()
        }
        status = next(
            status for status in _EXIT_CODES if any(c.status == status for c in checks.values())
        )
        say(_checks_as_json(checks, status) if as_json else _checks_as_text(checks, status))
    raise typer.Exit(_EXIT_CODES[status])


@app.command()
def fit(
    files: given.Files,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Where to save the calibrator, as JSON."
        ),
    ],
    method: Annotated[
        given.Method, typer.Option(case_sensitive=False, help="auto picks by cross-validation.")
    ] = given.Method.AutoCalibrator,
    saved_report: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE", help="Also save the held-out effect, as report -o does."
        ),
    ] = None,
    label: given.Label = None,
    prob: given.Probs = None,
    feature: given.Features = None,
    weight: given.Weight = None,
    cluster: given.Cluster = None,
    pos_label: given.PosLabel = None,
    logits: given.Logits = False,
    counts: given.Counts = False,
    sheet: given.Sheet = None,
    drop_bad_rows: given.DropBadRows = False,
) -> None:
    """Fit a calibrator, show its effect on held-out rows, and save it."""
    with plain_errors():
        from calkit.calibrators import _saving
        from calkit.files import _opening, _reading, _repairing
        from calkit.files._roles import Roles
        from calkit.report._saving import format_of

        check_outputs([output, saved_report], files)
        if saved_report is not None:
            format_of(saved_report)
        roles = Roles(
            label, tuple(prob or ()), None, weight, cluster, tuple(feature or ()), pos_label, logits
        )
        with _opening.opened(files, sheet) as tables, progress_bar(len(files)) as progress:
            reading = _reading.Reading(tables, roles, drop_bad_rows=drop_bad_rows)
            calibrator, reports, comparison = _repairing.fit(
                reading, method.name, _weight_kind(counts, weight), progress
            )
        if saved_report is not None:
            (comparison or reports["after"]).save(saved_report)
        _saving.save(calibrator, output, reading.roles.probs)
        say("\n".join(reading.notes()), aside=True)
        say("On held-out rows (five-fold cross-validation):\n")
        for name, each in reports.items():
            say(f"{name.capitalize()}: log loss {each.metrics['log_loss']:.4g}. {each.verdict}\n")
        if comparison is not None:
            change = comparison.difference("after", "before")["log_loss"]
            ends = "" if change.low is None else f" ({change.low:.3g} to {change.high:.3g})"
            say(f"Change in log loss: {change.value:.3g}{ends}.\n")
        chosen = getattr(calibrator, "method_", None)
        say(
            f"Saved {type(calibrator).__name__}{f' ({chosen})' if chosen else ''}, fitted on all "
            f"rows, to {output}."
        )


@app.command()
def apply(
    calibrator: Annotated[
        Path, typer.Argument(help="A file from calkit fit, or from save() in Python.")
    ],
    file: Annotated[str, typer.Argument(help="The table; - for standard input.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The new table: .csv, .tsv (.gz too), .parquet, .jsonl or .xlsx.",
        ),
    ],
    column: Annotated[
        str, typer.Option(metavar="NAME", help="The name of the new column.")
    ] = "calibrated",
    allow_missing: Annotated[
        bool,
        typer.Option(
            "--allow-missing", help="Leave it empty where the prediction is missing or unreadable."
        ),
    ] = False,
    prob: given.Probs = None,
    sheet: given.Sheet = None,
) -> None:
    """Copy a table, with a column of calibrated probabilities added."""
    with plain_errors():
        from calkit.calibrators._saving import saved_columns
        from calkit.files import _opening, _repairing, _writing

        check_outputs([output], [calibrator, file])
        _writing.writer_for(output)
        loaded, probs = calkit.load(calibrator), tuple(prob or saved_columns(calibrator))
        with _opening.opened([file], sheet) as tables, progress_bar(1) as progress:
            account = _repairing.apply(
                loaded,
                next(tables),
                probs,
                column,
                output,
                allow_missing=allow_missing,
                progress=progress,
            )
        say(account, aside=True)


def _scored(
    files: list[str],
    roles: "Roles",
    sheet: str | None,
    drop_bad_rows: bool,
    counts: bool,
    output: Path | None,
) -> Any:
    from calkit.files import _opening, _reading, _scoring
    from calkit.report._saving import format_of

    check_outputs([output], files)
    if output is not None:
        format_of(output)
    weight_kind = _weight_kind(counts, roles.weight)
    with _opening.opened(files, sheet) as tables, progress_bar(len(files)) as progress:
        reading = _reading.Reading(tables, roles, drop_bad_rows=drop_bad_rows)
        result = _scoring.score(reading, weight_kind, progress)
    say("\n".join(reading.notes()), aside=True)
    if output is not None:
        result.save(output)
        say(f"Saved {output}.", aside=True)
    return result


def _weight_kind(counts: bool, weight: str | None) -> Literal["counts", "sampling"]:
    if counts and weight is None:
        raise InputError("--counts says what the weights are. Name their column with --weight.")
    return "counts" if counts else "sampling"


def _checks_as_json(checks: "dict[tuple[Any, Any], Check]", status: str) -> str:
    listed = [
        {"model": model, "group": group, **vars(each)} for (model, group), each in checks.items()
    ]
    return json.dumps({"format_version": 1, "status": status, "checks": listed}, indent=1)


def _checks_as_text(checks: "dict[tuple[Any, Any], Check]", status: str) -> str:
    if len(checks) == 1:
        return str(*checks.values())
    blocks = [
        f"{f'{model!r}, ' * (model is not None)}"
        f"{'all rows' if group is None else f'group {group!r}'}: {each}"
        for (model, group), each in checks.items()
    ]
    return "\n\n".join([*blocks, f"Overall: {status}."])
