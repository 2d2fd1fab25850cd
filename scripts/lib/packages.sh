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

# install_packages FILE...: installs what is missing, and starts no service. With nothing missing
# it needs neither root nor the network.
install_packages() {
  local wanted missing
  wanted=$(package_names "$@")
  if ! command -v apt-get >/dev/null; then
    say "no apt-get here; assuming the equivalents of: ${wanted//$'\n'/ }"
    return
  fi
  mapfile -t missing < <(
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
      sed -n 's/^installed //p' | sort -u | comm -13 - <(echo "$wanted") | grep .
  )
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  retry as_root "$root/scripts/lib/apt-install" "${missing[@]}" >&2
}
