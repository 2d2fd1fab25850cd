# shellcheck shell=bash
# Installs the Debian packages that packages.txt files name, one a line, with # comments.

source "$(dirname "${BASH_SOURCE[0]}")/script.sh"

# as_root COMMAND...: runs COMMAND directly as root, and through sudo otherwise.
as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "this needs root, and sudo is not installed"
    sudo "$@"
  fi
}

package_names() { sed 's/#.*//' "$@" | xargs -n 1 | sort -u; }

# cannot_install WHY PACKAGES
cannot_install() {
  say "$1, and these packages of Debian 12 are needed: ${2//$'\n'/ }"
  say "either work in the development container, as docs/building.md describes,"
  die "or install their equivalents yourself, and run this again with SKIP_PACKAGES=1"
}

# install_packages FILE...: installs what is missing, and starts no service. With nothing missing
# it needs neither root nor the network. With SKIP_PACKAGES set it does nothing.
install_packages() {
  local wanted missing
  [[ ! ${SKIP_PACKAGES-} ]] || return 0
  wanted=$(package_names "$@")
  command -v apt-get >/dev/null || cannot_install "this system has no apt-get" "$wanted"
  mapfile -t missing < <(
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
      sed -n 's/^installed //p' | sort -u | comm -13 - <(echo "$wanted") | grep .
  )
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  as_root "$root/scripts/lib/apt-install" "${missing[@]}" >&2 ||
    cannot_install "apt-get failed" "${missing[*]}"
}
