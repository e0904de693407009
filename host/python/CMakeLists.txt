find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS
  bindings/arrays.cpp
  bindings/errors.cpp
  bindings/module.cpp
  bindings/options.cpp
  bindings/problems.cpp
  bindings/results.cpp)
target_link_libraries(_core PRIVATE sower sower_internal)

# A wheel cannot hold symbolic links, and must bring every library but the system's own.
set_target_properties(sower PROPERTIES INSTALL_RPATH ${own_folder})
set_property(TARGET sower PROPERTY VERSION)
set_property(TARGET sower PROPERTY SOVERSION)
set_target_properties(_core sower_cli PROPERTIES INSTALL_RPATH "${own_folder}/libs;${own_folder}/../libs")
install(TARGETS _core DESTINATION sower COMPONENT python)
install(TARGETS sower_cli DESTINATION sower/bin COMPONENT python)
install(TARGETS sower DESTINATION sower/libs COMPONENT python)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:sower_cli> RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.]so")
  list(FILTER libraries EXCLUDE REGEX "/libsower[.]so$")
  foreach(library ${libraries})
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} real)
    file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/sower/libs RENAME ${name})
  endforeach()
]] COMPONENT python)
