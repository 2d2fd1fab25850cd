# shellcheck shell=bash
# Programs that Debian lacks, from conda-forge. micromamba is optional: each caller has a way on
# without it.

source "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

has_micromamba() { command -v micromamba >/dev/null; }

# has_conda_package PACKAGE=VERSION: whether conda_bin has installed it already.
has_conda_package() { [[ -e $cache/conda/${1/=/-}/.complete ]]; }

# conda_bin PACKAGE=VERSION: prints the folder with that package's programs, installing it once.
conda_bin() {
  local dir=$cache/conda/${1/=/-}
  has_conda_package "$1" || has_micromamba || die "$1 comes from conda-forge: install micromamba"
  cached "$dir" retry micromamba create --yes --quiet --prefix "$dir/env" \
    --override-channels --channel conda-forge "$1"
  echo "$dir/env/bin"
}
