"""Simulates a study, runs both levels on it, and compares the weights with what was planted."""

import logging
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from het_bids.errors import ExitCode, InputError
from het_bids.files.atomic import read_json, write_json
from het_bids.files.images import read_labels
from het_bids.regions.template import template_brain
from het_bids.simulate import study
from het_bids.simulate.head import TemplateHead
from het_bids.workflow.bids_group import run_bids_group
from het_bids.workflow.group_settings import GroupSettings
from het_bids.workflow.participant import run_participant
from het_bids.workflow.settings import Settings
from het_bids.workflow.t1w import template_labels_path

log = logging.getLogger(__name__)

CAVEAT = "The study is simulated: it shows how the tool works, and is no evidence of accuracy."
N_REGIONS_SHOWN = 4


def run_demo(settings: Settings, groups: Mapping[str, tuple[int, int]] = study.GROUPS) -> None:
    log.info("%s\n\n1/3 Simulating a study in %s", CAVEAT, settings.bids_dir)
    _simulate(settings, study.plan_visits(settings.random_seed, groups))
    log.info("\n2/3 Participant level")
    run_participant(settings)
    log.info("\n3/3 Group level")
    run_bids_group(
        settings, GroupSettings(nprocs=settings.nprocs, random_seed=settings.random_seed)
    )
    print(_summary(settings.out_dir))


def _simulate(settings: Settings, visits: list[study.SimulatedVisit]) -> None:
    """A study of an earlier run with this seed is kept, so that its results are too."""
    root, seed = settings.bids_dir, settings.random_seed
    marker = root / ".simulated.json"
    if not marker.exists() and any(root.glob("*")):
        raise InputError(f"{root} holds files of your own. Choose a new folder.", ExitCode.USAGE)
    if marker.exists() and read_json(marker) == {"Seed": seed, "Finished": True}:
        return
    write_json(marker, {"Seed": seed, "Finished": False})
    head = TemplateHead(template_brain(), read_labels(template_labels_path()))
    written = study.write_study(root, visits, head, seed, settings.nprocs)
    list(tqdm(written, total=len(visits), unit="visit", disable=None))
    write_json(marker, {"Seed": seed, "Finished": True})


def _summary(out_dir: Path) -> str:
    group = out_dir / "group"
    weights = pd.read_csv(group / "weights.tsv", sep="\t")
    ranked = weights.sort_values("weight", key=abs, ascending=False)
    lines = []
    for modality, planted in study.CHANGES.items():
        found = ranked.loc[ranked["modality"] == modality, "region"].head(N_REGIONS_SHOWN)
        lines += [
            f"\n{modality}",
            f"  planted:         {', '.join(planted)}",
            f"  largest weights: {', '.join(found)}",
        ]
    return "\n".join(
        [*lines, f"\nScores:  {group / 'het.tsv'}", f"Report:  {group / 'report.html'}", CAVEAT]
    )
