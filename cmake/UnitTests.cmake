# One program, unit_tests, from all of tests/unit. It brings its own main, for Catch2 2 or 3.

find_package(Catch2 REQUIRED)

file(GLOB unit_test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
add_executable(unit_tests ${unit_test_sources})
target_link_libraries(unit_tests PRIVATE ebbtide_lib Catch2::Catch2)
if(Catch2_VERSION VERSION_LESS 3)
  precompile_headers(unit_tests <catch2/catch.hpp>)
else()
  precompile_headers(unit_tests <catch2/catch_test_macros.hpp>)
endif()
# Catch2 2 compiles its runner into the file that defines a macro before including it.
set_property(SOURCE tests/unit/main.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
add_test(NAME unit_tests COMMAND unit_tests)
