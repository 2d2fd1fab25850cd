# One program, unit_tests, from all of tests/unit. It brings its own main, for Catch2 2 or 3.

find_package(Catch2 REQUIRED)

file(GLOB unit_test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
add_executable(unit_tests ${unit_test_sources})
target_link_libraries(unit_tests PRIVATE ebbtide_lib Catch2::Catch2)
add_test(NAME unit_tests COMMAND unit_tests)
