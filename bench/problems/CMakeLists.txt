add_library(sower_problems STATIC known_problem.cpp product_problems.cpp awkward_problems.cpp honesty.cpp)
target_link_libraries(sower_problems PUBLIC sower_internal)
