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

add_library(sower_command OBJECT
  ../core/staged_file.cpp
  arguments.cpp
  canvas.cpp
  chunks.cpp
  columns.cpp
  command.cpp
  comparing.cpp
  console.cpp
  curves_plot.cpp
  formats.cpp
  input_file.cpp
  inputs.cpp
  messages.cpp
  open_files.cpp
  outputs.cpp
  plan_outputs.cpp
  plot.cpp
  reports.cpp
  side_data.cpp
  solving.cpp
  svg.cpp
  team.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/font/font.cpp)
target_include_directories(sower_command SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(sower_command PUBLIC sower sower_io PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Neither is hot, and their libraries' templates take long to optimise.
set_source_files_properties(arguments.cpp reports.cpp PROPERTIES COMPILE_OPTIONS -O1)
join_sources_by_folder(sower_command)

function(add_program target name source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE sower_command ${ARGN})
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    INSTALL_RPATH $ORIGIN/${to_library})
  install(TARGETS ${target})
endfunction()

add_program(sower_cli sower main.cpp)
if(MPI_CXX_FOUND)
  add_program(sower_mpi_cli sower-mpi mpi_main.cpp MPI::MPI_CXX)
  add_dependencies(sower_cli sower_mpi_cli)
endif()
