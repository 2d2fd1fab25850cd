# shellcheck shell=bash
# The checkout's path, and helpers for messages. Every other file of this folder sources this one.

if [[ $OSTYPE != linux* ]]; then
  echo "${0##*/}: ebbtide is for Linux; use the development container of docs/building.md" >&2
  exit 1
fi
shopt -s inherit_errexit

# shellcheck disable=SC2034  # read by the scripts that source this file
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# usage [STATUS]: prints the comment at the head of the script, and exits.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$root/scripts/${0##*/}" >&2
  exit "${1:-2}"
}

# retry COMMAND...: for what needs the network. Makes three attempts.
retry() {
  local pause
  for pause in 2 10; do
    "$@" && return
    say "$1 failed; trying again in ${pause}s"
    sleep "$pause"
  done
  "$@"
}

# version: the project's, as CMakeLists.txt has it.
version() { sed -n 's/^  VERSION //p' "$root/CMakeLists.txt"; }
