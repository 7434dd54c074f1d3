#!/usr/bin/env bash
# compare.sh FILE SCRATCH ARCH 'ENTRY SHAPE...'...
# Checks that each program, once imported and compiled, leaves in its arguments
# what MLIR's own loops do. The arguments are small integers, so sums are exact.
set -euo pipefail
file=$1 scratch=$2 arch=$3
shift 3
mkdir -p "$scratch"

tile-opt "$file" "--convert-linalg-to-tile=arch=$arch" -o "$scratch/ours.mlir"
bufferize='bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map'
mlir-opt "$file" "--one-shot-bufferize=$bufferize" \
  --buffer-results-to-out-params=modify-public-functions |
  sed -E 's/memref.copy (%\w+), (%\w+) : (.*) to (.*)/linalg.copy ins(\1 : \3) outs(\2 : \4)/' |
  mlir-opt --convert-linalg-to-loops --lower-affine |
  sed -E 's/^    scf.for /tile.grid () to () step () {&/; s/^    }$/}}/' >"$scratch/loops.mlir"

for case; do
  read -ra words <<<"$case"
  ours=() loops=() arguments=("--entry=${words[0]}")
  for ((i = 0; i + 1 < ${#words[@]}; i++)); do
    arguments+=(--arg "integers:${words[i + 1]}")
    ours+=(--save "$i=$scratch/ours$i.npy")
    loops+=(--save "$i=$scratch/loops$i.npy")
  done
  tile-run "$scratch/ours.mlir" --device=sim "--arch=$arch" "${arguments[@]}" "${ours[@]}"
  tile-run "$scratch/loops.mlir" --device=reference "${arguments[@]}" "${loops[@]}"
  for ((i = 0; i + 1 < ${#words[@]}; i++)); do
    cmp "$scratch/ours$i.npy" "$scratch/loops$i.npy"
  done
done
