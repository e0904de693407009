add_library(sower_problems STATIC awkward_problems.cpp honesty.cpp)
target_link_libraries(sower_problems PUBLIC sower_internal)
