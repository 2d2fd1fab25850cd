# shellcheck shell=bash
# Downloads and built tools, kept outside the checkout and shared by every clone.

source "$(dirname "${BASH_SOURCE[0]}")/script.sh"

# shellcheck disable=SC2034  # read by the scripts that source this file
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ebbtide

# cached DIR COMMAND...: unless DIR is complete, empties it and runs COMMAND there to fill it.
# Concurrent callers wait for the first. COMMAND stops at its first error, and its output is shown
# only then. Do not call this as a condition or left of || or &&: bash would ignore those errors.
cached() {
  local dir=$1 lock status
  shift
  [[ -e $dir/.complete ]] && return
  mkdir -p "${dir%/*}"
  exec {lock}>"$dir.lock"
  flock "$lock"
  if [[ ! -e $dir/.complete ]]; then
    say "preparing $dir"
    rm -rf "$dir"
    mkdir "$dir"
    set +e
    (
      set -e
      cd "$dir"
      "$@"
    ) >"$dir.log" 2>&1 {lock}>&-
    status=$?
    set -e
    if ((status != 0)); then
      tail -n 40 "$dir.log" >&2
      die "could not prepare $dir; the whole log is $dir.log"
    fi
    touch "$dir/.complete"
  fi
  exec {lock}>&-
}

# digest: a short name for standard input, to key a cached folder by what went into it.
digest() { sha256sum | cut -c1-12; }
