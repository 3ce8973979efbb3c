"""Prints the Boutiques descriptor, which is made from the parser so that the two cannot differ.

python boutiques/describe.py > boutiques/het_bids.json
"""

import argparse
import json
from importlib.metadata import version

from het_bids.cli import bids_app

# The names that the BIDS execution specification gives these inputs.
STANDARD_IDS = {
    "help": "Help",
    "version": "ToolVersion",
    "bids_dir": "InputDataset",
    "out_dir": "OutputLocation",
    "level": "AnalysisLevel",
    "participant_labels": "SubjectLabel",
    "session_labels": "SessionLabel",
}
TYPES = dict.fromkeys(("bids_dir", "FILE", "DIR"), "File")
TYPES |= dict.fromkeys(("N", "B", "P", "MONTHS"), "Number")
# The name and path of each, and whether only the group level writes it.
OUTPUTS = {
    "description": ("Description of the derivative dataset", "dataset_description.json", False),
    "scores": ("HET scores", "group/het.tsv", True),
    "report": ("Group report", "group/report.html", True),
}


def described_input(action: argparse.Action) -> dict:
    name = STANDARD_IDS.get(action.dest, action.dest)
    kind = "Flag" if action.nargs == 0 else TYPES.get(action.metavar or action.dest, "String")
    choices = bids_app.LEVELS if action.dest == "level" else action.choices
    entry = {
        "id": name,
        "name": action.dest.replace("_", " "),
        "description": action.help % vars(action),
        "type": kind,
        "optional": bool(action.option_strings),
        "value-key": f"[{name}]",
    }
    extras = {
        "command-line-flag": next((one for one in action.option_strings if one[1] == "-"), None),
        "integer": action.metavar in ("N", "B"),
        "list": action.nargs == "+",
        "value-choices": list(choices or ()),
    }
    return entry | {key: value for key, value in extras.items() if value}


def descriptor() -> dict:
    parser = argparse.ArgumentParser()
    bids_app.add_arguments(parser)
    shown = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    # Positional arguments go first, or a list would swallow them.
    inputs = sorted(map(described_input, shown), key=lambda entry: entry["optional"])
    return {
        "name": "het_bids",
        "description": " ".join(bids_app.__doc__.split()),
        "tool-version": version("het_bids"),
        "schema-version": "0.5",
        "command-line": " ".join(["het-bids", *(entry["value-key"] for entry in inputs)]),
        "inputs": inputs,
        "output-files": [
            {
                "id": key,
                "name": name,
                "path-template": f"[OutputLocation]/{path}",
                "optional": of_group,
            }
            for key, (name, path, of_group) in OUTPUTS.items()
        ],
        "suggested-resources": {"cpu-cores": 1, "ram": 4},
        "custom": {"BIDSApplicationVersion": "2.0"},
    }


if __name__ == "__main__":
    print(json.dumps(descriptor(), indent=2))
