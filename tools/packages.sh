# shellcheck shell=bash
# Installs what building and checking tile need. Sourced by tools/dev and .ci/run.

user_cache=${XDG_CACHE_HOME:-}
[[ $user_cache == /* ]] || user_cache=$HOME/.cache
tool_cache=${TILE_TOOL_CACHE:-$user_cache/tile/tools}

have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then "$@"; else have sudo && sudo "$@"; fi
}

# Installs those of the Debian packages that are missing. Fails if the system
# does not offer them all.
install_debian() {
  have apt-get || return 1
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# install_conda NAME PACKAGE... makes the environment $tool_cache/NAME from
# conda-forge, unless it already has those packages.
install_conda() {
  local prefix=$tool_cache/$1 client
  shift
  [[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]] && return 0
  for client in micromamba mamba conda; do
    have "$client" || continue
    echo "Installing $* into $prefix" >&2
    rm -rf -- "$prefix"
    "$client" create --yes --prefix "$prefix" \
      --override-channels --channel conda-forge "$@" >&2 || return 1
    echo "$*" >"$prefix/.packages"
    return 0
  done
  return 1
}

# Prints the first of the programs that is installed.
first_of() {
  local program
  for program; do
    command -v "$program" && return 0
  done
  return 1
}
