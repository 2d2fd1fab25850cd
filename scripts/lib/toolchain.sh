# shellcheck shell=bash
# Compilers that make small static PIE binaries. A toolchain is a cached folder with cc, c++, ar,
# link, a toolchain.cmake that uses them, and in licences/ the terms of the runtime it links in.

source "$(dirname "${BASH_SOURCE[0]}")/conda.sh"
source "$(dirname "${BASH_SOURCE[0]}")/sources.sh"

zig_version=0.15.2

size_flags=(-Os -g0 -DNDEBUG -fPIE -fomit-frame-pointer -ffunction-sections -fdata-sections
  -fstack-protector-strong -fvisibility=hidden)
# No exception may pass through libcurl, so C needs no unwind tables.
c_flags=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
cxx_flags=(-funwind-tables -DFMT_OPTIMIZE_SIZE=1 -DFMT_USE_LOCALE=0)

# processor_of ARCH: the compiler's name for Debian's and Docker's amd64 or arm64.
processor_of() {
  case $1 in
    amd64) echo x86_64 ;;
    arm64) echo aarch64 ;;
    *) die "no architecture is called $1: use amd64 or arm64" ;;
  esac
}

native_arch() {
  case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) die "the static build needs an amd64 or arm64 machine; use \`cmake --preset dev\` here" ;;
  esac
}

# emulator_for ARCH: prints the program that runs ARCH's binaries here, if they need one.
emulator_for() { [[ $1 == "$(native_arch)" ]] || echo "qemu-$(processor_of "$1")-static"; }

# find_zig: prints the path of zig, from conda-forge or else from its makers. Fails with neither.
find_zig() {
  local dir
  if { has_conda_package "zig=$zig_version" || has_micromamba; } &&
    dir=$(conda_bin "zig=$zig_version"); then
    echo "$dir/zig"
  else
    dir=$(source_dir "zig-$(uname -m)-$zig_version") && echo "$dir/zig"
  fi
}

# zig_toolchain ARCH ZIG, gcc_toolchain ARCH: print the folder of a musl or a glibc toolchain.
zig_toolchain() { toolchain "musl-$1" "$2" make_zig_toolchain "$(processor_of "$1")" "$2"; }
gcc_toolchain() { toolchain "glibc-$1" "$(g++ --version)" make_gcc_toolchain "$(uname -m)"; }

# toolchain NAME COMPILER MAKE PROCESSOR...
toolchain() {
  local dir key
  key=$({
    echo "$2" "${size_flags[@]}" "${c_flags[@]}" "${cxx_flags[@]}"
    declare -f "$3"
    cat "$root"/cmake/static/{toolchain.cmake,no_demangler.c}
  } | digest)
  dir=$cache/static/$1-$key
  shift 2
  cached "$dir" make_toolchain "$@"
  echo "$dir"
}

make_toolchain() {
  cp "$root/cmake/static/toolchain.cmake" .
  echo "$2" >processor
  mkdir licences
  touch object-flags
  "$@"
}

# wrapper NAME WORD...: writes a program that runs the words; "$@" among them is its own arguments.
wrapper() {
  local word
  {
    printf '#!/bin/sh\nexec'
    for word in "${@:2}"; do
      if [[ $word == '$@' ]]; then printf ' "$@"'; else printf ' %s' "${word@Q}"; fi
    done
    echo
  } >"$1"
  chmod +x "$1"
}

# shellcheck disable=SC2016  # the wrappers expand $@
make_zig_toolchain() {
  local zig=(env "ZIG_GLOBAL_CACHE_DIR=$cache/zig-cache" "ZIG_LOCAL_CACHE_DIR=$cache/zig-cache" "$2")
  local target=(-target "$1-linux-musl") runtime lib
  wrapper cc "${zig[@]}" cc "${target[@]}" "${size_flags[@]}" "${c_flags[@]}" '$@'
  wrapper c++ "${zig[@]}" c++ "${target[@]}" "${size_flags[@]}" "${cxx_flags[@]}" '$@'
  # Not in the wrappers: when CMake identifies them, zig would build its runtime again for LTO.
  # zig's driver reads -Oz as -Os, so that one goes past it.
  echo '-flto=full -Xclang -Oz' >object-flags
  wrapper ar "${zig[@]}" ar '$@'

  # zig's driver passes on neither packed relocations nor code folding. So let it build musl and
  # libc++ for an empty program, keep what it linked, and call its linker directly from then on.
  mkdir runtime
  echo "int main() {}  // $RANDOM$RANDOM: a link that zig has cached prints nothing" >empty.cpp
  runtime=$(ZIG_VERBOSE_LINK=1 "${zig[@]}" c++ "${target[@]}" -Os -fPIE -static -pie -s \
    empty.cpp -o empty 2>&1 | tee link.log | grep -- '^ld.lld .* -o empty ' |
    grep -oE "zig-cache/o/[0-9a-f]+/(rcrt1\.o|lib[^ ]+\.a)")
  for lib in $runtime; do cp "$cache/$lib" runtime/; done
  ./cc -c "$root/cmake/static/no_demangler.c" -o runtime/no_demangler.o

  # memcpy and memmove come from zig's own runtime, which copies byte by byte when built for size.
  lib=$("${zig[@]}" env | sed -n 's/.*lib_dir = "\(.*\)",/\1/p')
  "${zig[@]}" build-lib "${target[@]}" -OReleaseFast -fPIC -fstrip -fno-builtin -fno-compiler-rt \
    -ffunction-sections -fdata-sections -femit-bin=runtime/libcompiler_rt.a "$lib/compiler_rt.zig"

  # musl takes the size of a thread's stack from stack-size; only libcurl's resolver has a thread.
  # Code folding would warn at every link that it has to leave out the start-up object.
  wrapper link "${zig[@]}" ld.lld -static -pie --no-dynamic-linker -O2 --strip-all --gc-sections \
    --icf=safe --eh-frame-hdr --hash-style=gnu -z now -z pack-relative-relocs -z stack-size=524288 \
    --no-warnings "$PWD"/runtime/{rcrt1.o,no_demangler.o} '$@' \
    "$PWD"/runtime/lib{c++abi,c++,unwind,c,zigc,compiler_rt}.a

  cp "$lib/libc/musl/COPYRIGHT" licences/musl
  cp "$lib/libcxx/LICENSE.TXT" licences/libc++
  cp "$lib/libcxxabi/LICENSE.TXT" licences/libc++abi
  cp "$lib/libunwind/LICENSE.TXT" licences/libunwind
  cp "$root/cmake/static/zig-licence.txt" licences/zig-runtime
}

# shellcheck disable=SC2016  # the wrappers expand $@
make_gcc_toolchain() {
  wrapper cc gcc "${size_flags[@]}" "${c_flags[@]}" '$@'
  wrapper c++ g++ "${size_flags[@]}" "${cxx_flags[@]}" '$@'
  wrapper ar ar '$@'
  ./cc -c "$root/cmake/static/no_demangler.c" -o no_demangler.o
  wrapper link g++ -static-pie -s -Wl,--gc-sections,-z,now,-z,pack-relative-relocs \
    "$PWD/no_demangler.o" '$@'
  echo "The GNU C Library is under the GNU Lesser General Public License 2.1 or later." \
    "Whoever passes this binary on takes on that licence's terms for static linking." >licences/glibc
  echo "libstdc++ and libgcc are under the GNU General Public License 3" \
    "with the GCC Runtime Library Exception 3.1." >licences/libstdc++
}
