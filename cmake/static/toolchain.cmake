# Builds for size with the cc, c++, ar and link that scripts/lib/toolchain.sh puts beside a copy of
# this file, and finds libraries only under CMAKE_FIND_ROOT_PATH.

set(CMAKE_SYSTEM_NAME Linux)
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/processor CMAKE_SYSTEM_PROCESSOR)

set(CMAKE_C_COMPILER ${CMAKE_CURRENT_LIST_DIR}/cc)
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/c++)
set(CMAKE_AR ${CMAKE_CURRENT_LIST_DIR}/ar CACHE FILEPATH "")
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/object-flags object_flags)
foreach(language IN ITEMS C CXX)
  set(CMAKE_${language}_COMPILE_OBJECT "<CMAKE_${language}_COMPILER> <DEFINES> <INCLUDES> <FLAGS> \
${object_flags} -o <OBJECT> -c <SOURCE>")
  set(CMAKE_${language}_ARCHIVE_CREATE "<CMAKE_AR> qcs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
  set(CMAKE_${language}_LINK_EXECUTABLE
      "${CMAKE_CURRENT_LIST_DIR}/link -o <TARGET> <OBJECTS> <LINK_LIBRARIES>")
endforeach()

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_DISABLE_FIND_PACKAGE_PkgConfig ON)
