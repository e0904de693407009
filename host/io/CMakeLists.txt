find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(Iconv REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

add_library(sower_io STATIC
  csv_writer.cpp
  delimiters.cpp
  encodings.cpp
  files.cpp
  header.cpp
  image.cpp
  jpeg.cpp
  npy.cpp
  numbers.cpp
  png.cpp
  records.cpp
  rows.cpp
  table.cpp
  # The library does not export its own copy.
  ${PROJECT_SOURCE_DIR}/kernels/cpu/thread_pool.cpp)
target_include_directories(sower_io SYSTEM PUBLIC ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(sower_io PUBLIC sower_internal ZLIB::ZLIB PNG::PNG JPEG::JPEG Iconv::Iconv)
join_sources_by_folder(sower_io)
