"""Measure bellmix beside scikit-learn, torchgmm and oneDAL. Run it on an idle machine."""

import argparse
import json
import os
import platform
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import bellmix
import fits
import iteration
import kernels
import scaling
import small
import workloads
from measure import Settings, processor

SECTIONS = {module.__name__: module for module in (fits, iteration, kernels, scaling, small)}
PACKAGES = {"scikit-learn": "scikit-learn", "torchgmm": "torchgmm"}  # of each peer
if platform.machine() == "x86_64":
    PACKAGES["oneDAL"] = "scikit-learn-intelex"
PEERS = list(PACKAGES)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    for option, choices in (("sections", SECTIONS), ("workloads", workloads.WORKLOADS)):
        names = list(choices)
        parser.add_argument(f"--{option}", nargs="+", choices=names, default=names, help="to run")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="to run")
    parser.add_argument("--rows", type=int, default=200_000, help="in each workload")
    parser.add_argument("--seeds", type=int, default=3, help="for the whole fits")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    warnings.simplefilter("ignore")  # fits are cut short on purpose
    setup = {
        "processor": processor(),
        "cores": len(os.sched_getaffinity(0)),
        "load average": round(os.getloadavg()[0], 2),  # other work slows the peers most
        "rows": arguments.rows,
        "bellmix": bellmix.__version__,
        "numpy": version("numpy"),
        **{peer: version(PACKAGES[peer]) for peer in ("scikit-learn", *arguments.peers)},
    }
    print("; ".join(f"{name}: {value}" for name, value in setup.items()), end="\n\n")
    models = {name: workloads.fit_model(name, arguments.rows) for name in arguments.workloads}
    settings = Settings(models, arguments.rows, arguments.seeds, arguments.peers)
    results = {"setup": setup}
    for name in arguments.sections:
        print(f"## {name}\n\n{SECTIONS[name].__doc__}")
        results[name] = SECTIONS[name].run(settings)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
