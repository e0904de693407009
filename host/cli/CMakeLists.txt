find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_easy_font.h REQUIRED)

add_executable(sower_cli
  ../staged_file.cpp
  arguments.cpp
  canvas.cpp
  chunks.cpp
  columns.cpp
  console.cpp
  formats.cpp
  input_file.cpp
  inputs.cpp
  main.cpp
  messages.cpp
  open_files.cpp
  outputs.cpp
  plan_outputs.cpp
  plot.cpp
  reports.cpp
  side_data.cpp
  solving.cpp)
target_include_directories(sower_cli SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(sower_cli PRIVATE sower sower_io CLI11::CLI11 nlohmann_json::nlohmann_json)
# Neither is hot, and their libraries' templates take long to optimise.
set_source_files_properties(arguments.cpp reports.cpp PROPERTIES COMPILE_OPTIONS -O1)

file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(sower_cli PROPERTIES
  OUTPUT_NAME sower
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH $ORIGIN/${to_library})
install(TARGETS sower_cli)
