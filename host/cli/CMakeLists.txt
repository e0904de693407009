find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_truetype.h REQUIRED)
find_file(SOWER_FONT DejaVuSans.ttf REQUIRED DOC "The TrueType font of the plots"
  PATHS /usr/share/fonts /usr/local/share/fonts /Library/Fonts ENV CONDA_PREFIX
  PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-fonts TTF truetype fonts)

# Within the program, so that a plot looks the same on a machine without fonts.
file(READ ${SOWER_FONT} font HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" font "${font}")
file(CONFIGURE OUTPUT font/font.cpp @ONLY CONTENT [[
namespace sower::cli {
extern const unsigned char* const kFontFile = reinterpret_cast<const unsigned char*>("@font@");
}
]])

set(sources
  batching.cpp
  command.cpp
  comparing.cpp
  messages.cpp
  solving.cpp
  common/console.cpp
  common/lists.cpp
  common/rank_group.cpp
  drawing/canvas.cpp
  drawing/chart.cpp
  drawing/curves_plot.cpp
  drawing/noise_panels.cpp
  drawing/panel.cpp
  drawing/plot.cpp
  drawing/svg.cpp
  reading/column_choice.cpp
  reading/columns.cpp
  reading/input_file.cpp
  reading/inputs.cpp
  reading/labels.cpp
  reading/measures.cpp
  reading/members.cpp
  reading/new_observations.cpp
  reading/noises.cpp
  reading/open_files.cpp
  reading/references.cpp
  reading/row_names.cpp
  reading/row_values.cpp
  reading/stream.cpp
  reading/whole_matrix.cpp
  writing/checks.cpp
  writing/matrices.cpp
  writing/paths.cpp
  writing/plan_checks.cpp
  writing/plan_outputs.cpp
  writing/plan_shape.cpp
  writing/posteriors.cpp
  writing/reports.cpp
  writing/result_files.cpp
  writing/summary.cpp
  writing/traces.cpp
  writing/weights.cpp)
add_library(sower_command OBJECT ${sources} ../core/staged_file.cpp ${CMAKE_CURRENT_BINARY_DIR}/font/font.cpp)
target_include_directories(sower_command SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(sower_command PUBLIC sower sower_io PRIVATE nlohmann_json::nlohmann_json)

# A target of its own, since CMake does not join sources that have their own options.
add_library(sower_command_options OBJECT
  options/combinations.cpp
  options/declarations.cpp
  options/parse.cpp
  options/rank_limits.cpp
  options/values.cpp)
target_link_libraries(sower_command_options PRIVATE sower sower_io CLI11::CLI11)

# Neither is hot, and their libraries' templates take long to optimise.
target_compile_options(sower_command_options PRIVATE -O1)
set_source_files_properties(writing/reports.cpp PROPERTIES COMPILE_OPTIONS -O1)
join_sources_by_folder(sower_command sower_command_options)
# These folders share most of their headers, so they are joined into one file. Private names must differ across them.
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP cli)

function(add_program target name source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE sower_command sower_command_options ${ARGN})
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    INSTALL_RPATH ${own_folder}/${to_library})
  install(TARGETS ${target})
endfunction()

add_program(sower_cli sower main.cpp)
if(MPI_CXX_FOUND)
  add_program(sower_mpi_cli sower-mpi mpi_main.cpp MPI::MPI_CXX)
  add_dependencies(sower_cli sower_mpi_cli)
endif()
