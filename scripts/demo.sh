#!/bin/sh
# Chooses a model for the penguins' measurements, draws it, and shows each command it runs.
set -eu
cd "$(dirname "$0")/.."

run() {
    printf '\n# %s\n$ %s\n' "$1" "$2"
    eval "$2"
}

data=examples/data/penguins.csv
model=build/penguins.bmx
run "What this machine offers" "build/bellmix devices"
run "The best of 36 models of bill, flipper and body mass, by ICL, which asks for distinct clusters" \
    "build/bellmix select $data --columns 3..6 --criterion icl --plot build/penguins-icl.svg -o $model"
run "Each bird's component, beside the species that the fit never saw" \
    "build/bellmix predict $model $data --keep species > build/penguins.csv"
run "How many of each species fell in each component" "tail -n +2 build/penguins.csv | sort | uniq -c"
run "Three penguins that never lived" "build/bellmix sample $model -n 3"
run "The picture, for any browser" "build/bellmix plot $model $data -o build/penguins.svg"
