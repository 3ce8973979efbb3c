"""The group level on a BIDS dataset, from the participant level's results."""

from het_bids.dataset.collect import collect_measures
from het_bids.dataset.derivatives import start_output
from het_bids.dataset.discovery import list_visits
from het_bids.dataset.validation import check_dataset
from het_bids.workflow.group import prepare_group, run_group
from het_bids.workflow.group_settings import GroupSettings
from het_bids.workflow.settings import Settings


def run_bids_group(settings: Settings, group: GroupSettings) -> None:
    bids_dir, out_dir = settings.bids_dir, settings.out_dir
    check_dataset(bids_dir, needs_description=not settings.skip_bids_validation)
    visits = list_visits(bids_dir, settings.participant_labels, settings.session_labels)
    saved = prepare_group(out_dir, group, [bids_dir])
    stages = ("anat",) if settings.anat_only else ("anat", "dwi")
    measures = collect_measures(
        bids_dir, out_dir, visits, stages, settings.sources, saved.provenance if saved else None
    )
    start_output(out_dir, bids_dir)
    run_group(bids_dir, out_dir, measures, group, saved, settings.atlas_dir)
