"""The statistics, figures and pages that follow the group level's scores."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from het_bids.files.atomic import write_text
from het_bids.files.tsv import write_table
from het_bids.report.columns import column_descriptions
from het_bids.report.figures import draw_figures
from het_bids.report.group_page import group_page
from het_bids.report.run import ModelTables, Run
from het_bids.report.visit_summary import VisitSummary, quality_table
from het_bids.stats.findings import Findings, analyse_study
from het_bids.stats.study import Study
from het_bids.workflow import group_tables
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.group_outputs import run_metadata
from het_bids.workflow.pages_scores import add_scores_to_pages
from het_bids.workflow.report_origin import Origin
from het_bids.workflow.report_sites import site_left_out_markers
from het_bids.workflow.report_study import build_study

REPORT_FILE = "report.html"
AUC_COLUMNS = ["marker", "contrast", "timepoint", "auc", "ci_low", "ci_high"]


def write_report(result: GroupResult, folder: Path, origin: Origin) -> None:
    findings = Findings()
    study = build_study(result, findings)
    analyse_study(
        study, site_left_out_markers(result, study), result.settings.random_seed, findings
    )
    _write_tables(findings, study, result, folder)
    summaries: list[VisitSummary] = []
    if origin.has_pages:
        summaries = add_scores_to_pages(result, study, folder.parent, origin.title)
        findings.tables["quality"] = quality = quality_table(summaries)
        write_table(folder / "quality.tsv", quality, column_descriptions("quality"), {})
    run = Run(
        title=origin.title,
        settings=asdict(result.settings),
        provenance=result.model.provenance,
        visits=result.visits,
        excluded=result.excluded,
        model=_model_tables(result),
        summaries=summaries,
        linked={path.stem for path in folder.parent.glob("sub-*.html") if origin.has_pages},
        eve_dir=origin.eve_dir(result.model.provenance),
    )
    pictures = draw_figures(study, findings, run, folder / "figures")
    write_text(folder / REPORT_FILE, group_page(study, findings, run, pictures))


def _write_tables(findings: Findings, study: Study, result: GroupResult, folder: Path) -> None:
    metadata = run_metadata(result)
    markers = {
        one.name: {"Label": one.label, "Units": one.units, "SignInMSA": one.direction}
        for one in study.markers
    }
    # Scripts may count on this one, so it is there even without rows.
    tables = {"auc": pd.DataFrame(columns=AUC_COLUMNS)} | findings.tables
    for name, table in tables.items():
        extras: dict[str, object] = {"Markers": markers} if "marker" in table else {}
        extras |= {"LeftOut": findings.left_out[name]} if name in findings.left_out else {}
        finite = table.replace(float("inf"), float("nan")) if name == "trial_size" else table
        write_table(folder / f"{name}.tsv", finite, column_descriptions(name), metadata | extras)


def _model_tables(result: GroupResult) -> ModelTables:
    return ModelTables(
        scores=group_tables.het_table(result),
        weights=group_tables.weights_table(result),
        performance=group_tables.performance_table(result),
        comparison=group_tables.comparison_table(result) if result.trainings else None,
        shap={
            name: training.shap.drop(columns=["base_value", "prediction"])
            for name, training in result.trainings.items()
        },
        z={
            name: scored.z.assign(age=result.visits["age"])
            for name, scored in result.scored.items()
        },
    )
