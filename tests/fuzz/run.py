"""Run the fuzz targets: briefly and the same each time, or for some seconds each."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds

BUILD = seeds.ROOT / "build-fuzz"
# The inputs tried in a short run, and the longest input.
TARGETS = {
    "bmx": (1500, 1024),
    "json": (2500, 1024),
    "kaldi": (1500, 4096),
    "yael": (2000, 1024),
    "stats": (2000, 1024),
    "checkpoint": (700, 2048),
    "pwl": (5000, 1100),
    "npy": (4000, 1024),
    "npz": (500, 2048),
    "vecs": (2000, 1100),
    "ark": (1000, 1024),
    "scp": (700, 1024),
    "text": (800, 512),
    "number": (10000, 500),
    "options": (700, 64),
}
# Memory must follow the bytes that are there, so no small input may ask for much.
LIMITS = ["-malloc_limit_mb=256", "-timeout=60", "-reload=0"]


def fuzz(target, inputs, seconds, scratch):
    """A long run adds to a corpus that is kept; a short one starts from the seeds alone."""
    runs, longest = TARGETS[target]
    corpus = (BUILD if seconds else scratch) / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    paths = [scratch / f"{target}-{n}" for n in range(len(inputs))]
    for path, content in zip(paths, inputs, strict=True):
        path.write_bytes(content)
    listed = scratch / "seeds"
    listed.write_text(",".join(map(str, paths + seeds.public(target))))
    # Traced comparisons can hold addresses and temporary names, which differ between runs.
    short = ["-seed=1", f"-runs={runs}", "-use_cmp=0"]
    options = [f"-max_total_time={seconds}"] if seconds else short
    options += [f"-max_len={longest}", f"-seed_inputs=@{listed}", *LIMITS]
    done = subprocess.run(
        [BUILD / "fuzz", *options, f"-artifact_prefix={BUILD}/{target}-", corpus],
        env=os.environ
        | {"BELLMIX_FUZZ_TARGET": target, "TMPDIR": str(scratch), "OMP_NUM_THREADS": "1"},
        stderr=subprocess.PIPE,
        errors="replace",
    )
    if done.returncode != 0:
        print(re.sub(r"(?m)^(#\d+\t|\tNEW_FUNC).*\n", "", done.stderr), f"{target}: FAILED", sep="")
        return False
    count, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", done.stderr).groups()
    print(f"{target}: {count} inputs reached {edges} edges", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--seconds", type=int, help="how long to run each target")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as name:
        inputs = seeds.generated(Path(name))
        targets = arguments.targets or TARGETS
        passed = [fuzz(target, inputs[target], arguments.seconds, Path(name)) for target in targets]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
