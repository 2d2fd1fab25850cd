# shellcheck shell=bash
# Fetches the pinned archives of sources.txt. Nothing is unpacked before its checksum matches.

source "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

# source_dir NAME: prints the folder where NAME is unpacked, fetching it once. Do not write there.
source_dir() {
  cached "$cache/sources/$1" retry fetch_source "$1"
  echo "$cache/sources/$1/tree"
}

# Checks each step itself, so that a caller may test source_dir and go another way.
fetch_source() {
  local name sha256 place
  while read -r -u 3 name sha256 place; do
    [[ $name == "$1" ]] || continue
    echo "trying $place"
    rm -rf archive apt unpacked
    if download "$place" "$sha256" && sha256sum --check <<<"$sha256  archive"; then
      mkdir unpacked && (cd unpacked && cmake -E tar xf ../archive) && mv unpacked/* tree &&
        rm -rf unpacked apt
      return
    fi
  done 3<"$root/scripts/lib/sources.txt"
  echo "no place in scripts/lib/sources.txt gave $1 with its checksum"
  return 1
}

download() {
  case $1 in
    debian:*) download_from_debian "${1#debian:}" "$2" ;;
    *) curl --fail --silent --show-error --location --connect-timeout 20 --output archive "$1" ;;
  esac
}

# debian_mirror: prints the one that this machine's apt uses, if any.
debian_mirror() {
  # shellcheck disable=SC2016  # apt expands this
  { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null || true; } | sed -n 1p
}

# Asks this machine's Debian mirror for another suite, through package lists of our own. The pinned
# checksum stands in for the suite's signature, whose key an older Debian does not have, and for its
# date: a mirror that is a snapshot serves the very same archive.
download_from_debian() {
  local suite=${1%/*} package=${1#*/} sha256=$2 mirror version file
  mirror=$(debian_mirror)
  [[ $mirror ]] || return 1

  mkdir -p apt/lists/partial apt/parts
  echo "deb-src [trusted=yes] $mirror $suite main" >apt/sources.list
  local private=(-o "Dir::Etc::sourcelist=$PWD/apt/sources.list"
    -o "Dir::Etc::sourceparts=$PWD/apt/parts" -o "Dir::State::lists=$PWD/apt/lists"
    -o "Dir::Cache=$PWD/apt" -o Acquire::Check-Valid-Until=false)
  apt-get "${private[@]}" -qq update || return 1

  read -r version file < <(apt-cache "${private[@]}" showsrc --only-source "$package" |
    awk -v sum="$sha256" '/^Version:/ { version = $2 } $1 == sum { print version, $3 }') || return 1
  (cd apt && apt-get "${private[@]}" -qq source --download-only --tar-only "$package=$version") &&
    mv "apt/$file" archive
}
