"""What each target starts from: generated inputs, and public files that are read in place."""

import gzip
import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests/samples"
DATA = ROOT.parent / "shared/data"

PUBLIC = {
    "kaldi": ["kaldi/ami-*ubm*"],
    "yael": ["yael/*"],
    "npy": ["npy/**/*.npy"],
    "npz": ["npy/**/*.npz"],
    "vecs": ["vectors/*"],
    "ark": ["kaldi/*.ark"],
    "text": ["tables/*.csv", "points/*"],
}
ROWS = np.array([[0, 1], [1, 0], [1, 2], [8, 9], [9, 7], [7, 7], [4, 5.5]])

TEXTS = [
    "a,b\n1.5,-2e3\n3,NA\n,\n4,5\n",
    '\ufeffLakes\r\n\r\nid;a;b\r\n;mm;kg\r\n"x;""y""";1,5;1.234,5\r\nz;2;7 %\r\nTotal;3,5;\r\n',
    "sep=|\n# x\n1|(2)\n$3|1 000\n",
    '"a" "b"\n"1" 1.5  2\n"2" 3D+01\t4\n',
    ",0,1\n0,5,7\n1,3,4\n",
    "400\t410\t420\n" + "0.5\t1.5\t2.5\n" * 11,
    "2,5\n3,05\n",
    '```\n| a | b |\n|---|--:|\n| 1 | "2\n" |\n```\n',
    "% x\n@relation t\n@attribute 'a b' real\n@attribute c {1,2}\n@data\n1,'x'\n?,2\n",
    '#x\n#patient_id,s,a\n7,"\t1\r\n"" 2",-999\n,,\n9,y,<1\n3,Mean,2\n\nSource: me\n',
    "\\k = 1\n| a |\n  1\n",
]
NUMBERS = [
    "-12.5",
    "-1.5e-300",
    "9007199254740993.0001",
    "(1,234.5 €)",
    "1\u202f234,5%",
    "n/a",
    "-inf",
]
VALUES = ['a,"d,e",2..2', "b_c", "tab", "comma", "1", "1.5 GiB", "1e-3", "means, weights", "tied"]
VALUES += ["7, x", "2", "1..3, 5-6", 'a=1,"d=e"=2e3', "3,a", "-2^3..5", "2^16", "2,4..", "..2"]


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def kaldi_entries():
    def sized(token, *sizes):
        return b"\0B" + token + b"".join(struct.pack("<bi", 4, size) for size in sizes)

    packed = struct.pack("<ffii", -1, 4, 3, 2)
    return [
        sized(b"FM ", 3, 2) + ROWS[:3].astype("<f4").tobytes(),
        sized(b"DV ", 2) + ROWS[0].tobytes(),
        b"\0BCM " + packed + bytes(range(0, 220, 10)),
        b"\0BCM2 " + packed + bytes(range(12)),
        b"\0BCM3 " + packed + bytes(range(6)),
        b" [\n 1 2\n 3e1 nan\n 5 6 ]\n",
    ]


def generated(folder):
    """Inputs by target. Models come from the command, which writes them in `folder`."""

    def written(name, *arguments):
        (folder / name).unlink(missing_ok=True)
        line = [ROOT / "build/bellmix", *arguments, name]
        subprocess.run(line, cwd=folder, check=True, capture_output=True)
        return (folder / name).read_bytes()

    np.savetxt(folder / "rows.csv", ROWS, delimiter=",", header="a,é", comments="")
    np.save(folder / "rows.npy", ROWS)
    models = {".bmx": [], ".json": [], ".mdl": [], ".txt": [], ".gmm": []}
    for kind in ("full", "tied", "diag", "spherical"):
        written("fit.bmx", "fit", "rows.csv", "-k2", "--covariance", kind, "-o")
        for ending, files in models.items():
            if ending != ".gmm" or kind == "diag":
                files.append(written(f"model{ending}", "convert", "fit.bmx", "-o"))
    for path in sorted(SAMPLES.glob("model-v3-*.bmx")):
        models[".json"].append(written("model.json", "convert", path, "-o"))
    fit = "fit", "rows.npy", "-k2", "--max-iter=1"
    states = [written("state", *fit, f"--restarts={n}", "--checkpoint") for n in (1, 2)]
    entries = kaldi_entries()
    lists = b"k a.ark:2\nl a.ark:2[0:0]\r\nm a.ark:2[:,1:1]\nn b.ark:4[1:1,0:1]\n\fk "
    lengths = np.full((len(ROWS), 1), 2, "<i4")
    return {
        "bmx": [*models[".bmx"], *(path.read_bytes() for path in sorted(SAMPLES.glob("*.bmx")))],
        "json": models[".json"],
        "kaldi": models[".mdl"] + models[".txt"],
        "yael": models[".gmm"],
        "stats": [(SAMPLES / "stats-v1.bin").read_bytes()],
        "checkpoint": [*states, (SAMPLES / "checkpoint-v1.bin").read_bytes()],
        "pwl": [written("table.bin", "pwl", name, "-o") for name in ("tanh", "relu")],
        "npy": [saved(np.save, ROWS.T.astype(code)) for code in (">f2", "<g", "?", ">i8")],
        "npz": [
            saved(np.savez, ROWS),
            gzip.compress(saved(np.savez, ROWS.T), mtime=0),
            saved(np.savez_compressed, ROWS),
        ],
        "vecs": [np.hstack([lengths, ROWS.astype("<i4")]).tobytes()],
        "ark": [b"k " + entry + b"l " + entries[0] for entry in entries],
        "scp": [lists + entry for entry in entries],
        "text": [text.encode() + bytes([n]) for n, text in enumerate(TEXTS)]
        + [text.encode() + end for text in TEXTS for end in (b"", b"\x0a")]
        + [TEXTS[0].encode("utf-16") + b"\7", gzip.compress(TEXTS[0].encode(), mtime=0) + b"\0"],
        "number": [text.encode() for text in NUMBERS],
        "options": [bytes([n]) + value.encode() for n, value in enumerate(VALUES)],
    }


def public(target):
    paths = sorted(path for pattern in PUBLIC.get(target, []) for path in DATA.glob(pattern))
    if target in PUBLIC and not paths:
        print(f"{target}: no public seeds, since {DATA} is not there", file=sys.stderr)
    return paths
