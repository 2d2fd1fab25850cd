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
    set(CMAKE_CXX_COMPILER_LAUNCHER
        ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
  endif()
endif()
