# Runs the pipeline with each pass left out, repeated, swapped with the next, and
# followed by stock passes. Prints what each order leads to.
# Usage: reorder.sh ARCH TILE_OPT_ARGUMENTS...

arch=$1
shift
program=("$@")
mapfile -t passes < <(
  tile-opt "${program[@]}" --tile-lower-to-nvvm="arch=$arch" --dump-pass-pipeline \
    -o /dev/null 2>&1 | grep -oE '(convert-)?tile-[a-z-]+' | sed 's/^/--/')
passes[0]+="=arch=$arch"

try() {
  local label=$1 log status
  shift
  log=$(tile-opt "${program[@]}" "$@" -o /dev/null 2>&1)
  status=$?
  case $status in
    0) echo "$label: accepted" ;;
    1) echo "$label: $(grep -m1 -o 'error: .*' <<< "$log")" ;;
    *) echo "$label: crashed" ;;
  esac
}

for i in "${!passes[@]}"; do
  before=("${passes[@]:0:i}") pass=${passes[i]} after=("${passes[@]:i+1}")
  try "without $pass" "${before[@]}" "${after[@]}"
  try "twice $pass" "${before[@]}" "$pass" "$pass" "${after[@]}"
  try "late $pass" "${before[@]}" "${after[@]:0:1}" "$pass" "${after[@]:1}"
  try "cleaned $pass" "${before[@]}" "$pass" --inline --canonicalize --cse --symbol-dce "${after[@]}"
done
