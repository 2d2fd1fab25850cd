# shellcheck shell=bash
# Builds the pinned libraries with a toolchain of toolchain.sh, each into a cached prefix of its
# own, with its terms in licences/.

source "$(dirname "${BASH_SOURCE[0]}")/sources.sh"

# static_libraries TOOLCHAIN: prints the prefixes, as a CMake list.
static_libraries() {
  local toolchain=$1 settings=$root/cmake/static mbedtls curl fmt cli11 json
  mbedtls=$(library mbedtls-3.6.7 "$(cat "$settings"/{mbedtls_config.h,entropy.c})")
  curl=$(library curl-8.23.0 "$mbedtls $(cat "$settings/curl.cmake")")
  fmt=$(library fmt-11.1.1)
  cli11=$(library cli11-2.4.1)
  json=$(library json-3.11.3)
  echo "$mbedtls;$curl;$fmt;$cli11;$json"
}

# library NAME-VERSION [INPUTS]: runs build_NAME once for each toolchain, recipe and INPUTS.
library() {
  local recipe=build_${1%-*} dir source
  dir=$toolchain/$1-$({ declare -f "$recipe" && echo "${2-}"; } | digest)
  source=$(source_dir "$1")
  cached "$dir" build_library "$1" "$source" "$recipe"
  echo "$dir"
}

build_library() {
  cp -r "$2" source
  "$3"
  mkdir licences
  cp "$(find source -maxdepth 1 \( -name 'LICENSE*' -o -name COPYING \) -type f)" "licences/$1"
  rm -rf source build
}

cmake_install() {
  cmake -S source -B build -G Ninja --toolchain "$toolchain/toolchain.cmake" \
    --install-prefix "$PWD" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=None "$@"
  cmake --build build --parallel "$(nproc)" --target install
}

build_mbedtls() {
  cp "$settings/mbedtls_config.h" source/include/mbedtls/
  cmake_install -DENABLE_PROGRAMS=OFF -DENABLE_TESTING=OFF -DGEN_FILES=OFF \
    -DMBEDTLS_FATAL_WARNINGS=OFF
  "$toolchain/cc" -Iinclude -c "$settings/entropy.c" -o build/getrandom.o
  "$toolchain/ar" rs lib/libmbedcrypto.a build/getrandom.o
}

build_curl() { cmake_install -C "$settings/curl.cmake" "-DCMAKE_FIND_ROOT_PATH=$mbedtls"; }

build_fmt() { cmake_install -DFMT_DOC=OFF -DFMT_TEST=OFF -DFMT_OS=OFF -DCMAKE_CXX_STANDARD=20; }

build_cli11() {
  cmake_install -DCLI11_BUILD_DOCS=OFF -DCLI11_BUILD_EXAMPLES=OFF -DCLI11_BUILD_TESTS=OFF
}

build_json() { cmake_install -DJSON_BuildTests=OFF; }
