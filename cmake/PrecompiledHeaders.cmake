# Precompiled headers, which halve the time to compile a source file.
#
# A precompiled header records the path of its build folder, but the objects made with it do not
# depend on that. So each build folder makes its own header, and ccache still shares the objects:
# it hashes a small .sum file in place of the header, and learns from the compiler's dependency
# file which system headers went into it. Compiler.cmake has the ccache settings for this.
#
# A precompiled header hides a missing #include. The `lint` preset uses none, and finds those.

if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
  # Nothing to set up.
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-fpch-deps)
  # The seed only makes the command differ between folders, so that ccache keeps them apart.
  list(APPEND CMAKE_CXX_COMPILE_OPTIONS_CREATE_PCH -frandom-seed=${PROJECT_BINARY_DIR})
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # A fresh clone in the same place has the same header with a newer time.
  list(APPEND CMAKE_CXX_COMPILE_OPTIONS_CREATE_PCH -Xclang -fno-pch-timestamp)
  # CMake would also name the header's source, by an absolute path that ccache hashes as it is.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
endif()

# Precompiles the common headers, and any others that are named, for TARGET's own sources.
function(precompile_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <charconv> <chrono> <functional> <map> <memory> <optional> <ranges> <set>
    <span> <stdexcept> <string> <variant> <vector> <fmt/format.h> ${ARGN})
  foreach(suffix IN ITEMS gch pch)
    file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.${suffix}.sum CONTENT ${target})
  endforeach()
endfunction()
