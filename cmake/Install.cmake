# `cmake --install`: the binary, and the man page and completions that it prints. A cross build
# runs it through CMAKE_CROSSCOMPILING_EMULATOR.

include(GNUInstallDirs)

install(TARGETS ebbtide)
install(FILES LICENSE TYPE DOC)

# Installs what `ebbtide ARGN` prints as FOLDER/NAME.
function(install_output folder name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
  list(JOIN ARGN " " arguments)
  install(CODE "execute_process(
    COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} \"$<TARGET_FILE:ebbtide>\" ${arguments}
    OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder})
endfunction()

install_output(${CMAKE_INSTALL_MANDIR}/man1 ebbtide.1 manual)
install_output(${CMAKE_INSTALL_DATADIR}/bash-completion/completions ebbtide completion bash)
install_output(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d ebbtide.fish completion fish)
install_output(${CMAKE_INSTALL_DATADIR}/zsh/site-functions _ebbtide completion zsh)
