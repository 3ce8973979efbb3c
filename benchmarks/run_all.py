"""Reruns every benchmark behind the docs, and keeps each one's output in WORK_DIR/NAME.txt.

python benchmarks/run_all.py DATA_DIR WORK_DIR --samseg RUN_SAMSEG [--only NAME ...]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from cost import ONE_THREAD

BENCHMARKS = {
    "visit": "visit_speed.py {data} {work}/diffusion --samseg {samseg}",
    "interfaces": "interfaces.py {data} {work}",
    "dice": "anatomy_accuracy.py {data} {work}/anatomy",
    "peers": "anatomy_accuracy.py {data} {work}/anatomy --samseg {samseg} --peers 1003 1113",
    "cortex": "anatomy_accuracy.py {data} {work}/anatomy --cortex",
    "fine-tuned": "anatomy_accuracy.py {data} {work}/anatomy --train fine-tuned",
    "from-scratch": "anatomy_accuracy.py {data} {work}/anatomy --train from-scratch",
    "single-level": "anatomy_accuracy.py {data} {work}/anatomy --train single-level",
    "atrophy": "anatomy_atrophy.py {data} {work}/anatomy recovery",
    "weights": "anatomy_atrophy.py {data} {work}/anatomy weights",
    "diffusion": "diffusion_accuracy.py {work}/diffusion --seed 1 --each-step --free-water",
    "hindbrain": "diffusion_hindbrain.py {work}/hindbrain {data}/eve --seed 1",
    "retest": "diffusion_retest.py {data}/bids-scans {data}/eve {work}/retest",
    "faults": "participant_faults.py {work}/faults",
    "score": "score_validity.py none age sites real",
    "score-peer": "score_peer.py",
    "coverage": "report_validity.py weak real errors --cohorts 250",
    "report": "report_speed.py",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--samseg", type=Path, required=True, help="SAMSEG's run_samseg")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS, metavar="NAME")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in args.only:
        script, *words = (word.format(**vars(args)) for word in BENCHMARKS[name].split())
        path = args.work / f"{name}.txt"
        print(f"{name}: {path}", flush=True)
        with path.open("w") as output:
            command = [sys.executable, "-u", Path(__file__).with_name(script), *words]
            if subprocess.call(command, stdout=output, stderr=output, env=os.environ | ONE_THREAD):
                failed.append(name)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
