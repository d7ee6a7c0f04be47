# The made-up model that the tests and the benchmark share, with the runtime's inner headers.
include_guard(GLOBAL)
add_library(flank_sample STATIC ${CMAKE_CURRENT_LIST_DIR}/sample.cpp $<TARGET_OBJECTS:flank_objects>)
set_target_properties(flank_sample PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(flank_sample PUBLIC
  ${CMAKE_CURRENT_LIST_DIR} ${PROJECT_SOURCE_DIR}/cpp/src ${PROJECT_SOURCE_DIR}/cpp/include)
