"""The group level on a BIDS dataset, from the participant level's results."""

from het_bids.dataset.collect import collect_measures
from het_bids.dataset.derivatives import start_output
from het_bids.dataset.discovery import list_visits
from het_bids.dataset.validation import check_folders
from het_bids.score.model_file import load_model
from het_bids.workflow.group import run_group
from het_bids.workflow.group_settings import GroupSettings
from het_bids.workflow.settings import Settings


def run_bids_group(settings: Settings, group: GroupSettings) -> None:
    bids_dir, out_dir = settings.bids_dir, settings.out_dir
    check_folders(bids_dir, [out_dir], needs_description=not settings.skip_bids_validation)
    visits = list_visits(bids_dir, settings.participant_labels, settings.session_labels)
    model_provenance = load_model(group.model_dir).provenance if group.model_dir else None
    stages = ("anat",) if settings.anat_only else ("anat", "dwi")
    measures = collect_measures(
        bids_dir, out_dir, visits, stages, settings.sources, model_provenance
    )
    start_output(out_dir, bids_dir)
    run_group(bids_dir, out_dir, measures, group, settings.atlas_dir)
