#!/usr/bin/env bash
# Runs the script $1 in an empty temporary folder, which is then removed.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf -- "$folder"' EXIT
cd "$folder"
bash -euxo pipefail "$1"
