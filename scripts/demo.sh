#!/bin/sh
# Finds the three penguin species from their measurements alone, and shows each command it runs.
set -eu
cd "$(dirname "$0")/.."

run() {
    printf '\n# %s\n$ %s\n' "$1" "$2"
    eval "$2"
}

data=examples/data/penguins.csv
model=build/penguins.bmx
run "What this machine offers" "build/bellmix devices"
run "Three Gaussians over bill length and depth, flipper length and body mass" \
    "build/bellmix fit $data -k 3 --columns 3..6 --missing drop --restarts 10 --tol 1e-6 -o $model"
run "Each bird's component, beside the species that the fit never saw" \
    "build/bellmix predict $model $data --keep species --missing drop > build/penguins.csv"
run "How many of each species fell in each component" "tail -n +2 build/penguins.csv | sort | uniq -c"
run "Three penguins that never lived" "build/bellmix sample $model -n 3"
