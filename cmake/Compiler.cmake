# Warnings, sanitizers and the compiler cache, for every target of the project.

add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
if(EBBTIDE_WERROR)
  add_compile_options(-Werror)
endif()

if(EBBTIDE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

if(EBBTIDE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(EBBTIDE_CCACHE)
  find_program(CCACHE ccache)
  if(CCACHE)
    # With paths relative to the checkout, a clone in another folder finds the same objects.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1)
    if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
      # See PrecompiledHeaders.cmake.
      list(APPEND CMAKE_CXX_COMPILER_LAUNCHER
           CCACHE_DEPEND=1 CCACHE_PCH_EXTSUM=1 CCACHE_SLOPPINESS=pch_defines,time_macros)
    endif()
    list(APPEND CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  endif()
endif()
