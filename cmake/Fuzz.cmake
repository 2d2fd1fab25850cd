# Each tests/fuzz/NAME_fuzz.cpp becomes the libFuzzer program NAME_fuzz; "fuzzers" builds them all,
# and CTest runs them.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "EBBTIDE_FUZZ needs Clang for libFuzzer: use `cmake --preset fuzz`")
endif()

set(EBBTIDE_FUZZ_SECONDS 4 CACHE STRING "How long CTest runs each fuzzer")
set(EBBTIDE_FUZZ_CORPUS ${PROJECT_BINARY_DIR}/corpus CACHE PATH "Where the fuzzers keep their finds")

# Only the parsers and what they call, as instrumented code is slow to compile.
file(GLOB parser_sources CONFIGURE_DEPENDS
  src/base/core/*.cpp src/stop/plan/comparable.cpp src/stop/plan/selector.cpp
  src/stop/sources/*_page.cpp)
add_library(parsers STATIC EXCLUDE_FROM_ALL ${parser_sources}
  src/stop/sources/line_parser.cpp src/stop/sources/json_buffer.cpp src/stop/sources/value.cpp
  src/base/http/probe.cpp
  src/cluster/kube/encoding.cpp src/cluster/kube/json_splitter.cpp src/cluster/kube/names.cpp src/cluster/kube/value.cpp
  src/base/sys/files.cpp src/base/sys/proc.cpp src/base/sys/proc_net.cpp src/base/sys/sock_diag.cpp
  src/cluster/stops/caller_roles.cpp src/cluster/stops/field_values.cpp
  src/cluster/stops/evidence.cpp src/cluster/stops/line.cpp src/cluster/stops/log_reader.cpp
  src/cluster/stops/message.cpp src/cluster/stops/pod_setup.cpp src/cluster/stops/replay.cpp
  src/cluster/stops/stop.cpp src/cluster/stops/symptom.cpp
  src/base/report/advice.cpp src/base/report/json.cpp)
target_include_directories(parsers PUBLIC include)
target_link_libraries(parsers PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
precompile_headers(parsers)
set_target_properties(parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*_fuzz.cpp)
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
  target_precompile_headers(${name} REUSE_FROM parsers)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})

  string(REGEX REPLACE "_fuzz$" "" subject ${name})
  file(MAKE_DIRECTORY ${EBBTIDE_FUZZ_CORPUS}/${subject})
  add_test(NAME ${name} COMMAND ${name}
    -max_total_time=${EBBTIDE_FUZZ_SECONDS} -timeout=20 -max_len=4096 -artifact_prefix=${subject}-
    ${EBBTIDE_FUZZ_CORPUS}/${subject} ${PROJECT_SOURCE_DIR}/tests/fuzz/seeds/${subject})
endforeach()
