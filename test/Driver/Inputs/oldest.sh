#!/bin/bash
# oldest.sh PTXAS FILE: prints the version of the PTX, if ptxas accepts it and
# refuses the version before it.
set -euo pipefail
ptxas=$1 file=$2
version=$(sed -n 's/^\.version //p' "$file")
chip=$(sed -n 's/^\.target //p' "$file")
# CUDA 13 reads PTX for Volta, but has no machine code for it.
chip=${chip/sm_70/sm_75}
case $version in
6.0) older=5.0 ;;
7.0) older=6.5 ;;
8.0) older=7.8 ;;
9.0) older=8.8 ;;
*) older=${version%.*}.$((${version#*.} - 1)) ;;
esac
"$ptxas" -arch="$chip" "$file" -o "$file.cubin"
sed "s/^\.version .*/.version $older/" "$file" >"$file.older.ptx"
if "$ptxas" -arch="$chip" "$file.older.ptx" -o "$file.cubin" 2>/dev/null; then
  echo "$older would do" >&2
  exit 1
fi
echo "$version"
