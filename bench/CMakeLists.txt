include(${PROJECT_SOURCE_DIR}/tests/cpp/sample.cmake)

add_executable(flank_bench flank_bench.cpp probe.cpp)
target_link_libraries(flank_bench PRIVATE flank_sample)

add_library(flank_probe MODULE EXCLUDE_FROM_ALL probe.cpp)
target_link_libraries(flank_probe PRIVATE flank_sample)
