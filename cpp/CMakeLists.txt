set(sources
  advice api_model api_monitor commands cut encoders front_end gru guard idle layer model monitor
  network report ring sealed sections segmenter sensors setup state stream tools
  kernels/portable kernels/select kernels/twiddles)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND sources kernels/neon)
  set_source_files_properties(src/kernels/neon.cpp PROPERTIES COMPILE_FLAGS -mtune=cortex-a57)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  list(APPEND sources kernels/avx2 kernels/avx512)
  set_source_files_properties(src/kernels/avx2.cpp PROPERTIES COMPILE_FLAGS "-mavx2 -mfma")
  set(FLANK_AVX512_FLAGS -mavx512f CACHE STRING "How to compile the AVX-512 kernels")
  mark_as_advanced(FLANK_AVX512_FLAGS)
  set_source_files_properties(src/kernels/avx512.cpp PROPERTIES COMPILE_FLAGS ${FLANK_AVX512_FLAGS})
endif()
string(REGEX REPLACE "([^;]+)" "src/\\1.cpp" sources "${sources}")

add_library(flank_objects OBJECT ${sources})
target_include_directories(flank_objects PRIVATE include src)
set_target_properties(flank_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# The runtime needs nothing from the C++ library, and its NaN checks must outlive a host's flags.
target_compile_options(flank_objects PRIVATE
  -fno-exceptions -fno-rtti -fno-fast-math -fno-math-errno -ffp-contract=off)

add_library(flank SHARED $<TARGET_OBJECTS:flank_objects>)
add_library(flank_static STATIC $<TARGET_OBJECTS:flank_objects>)
foreach(library flank flank_static)
  add_library(flank::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME flank LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE m)
endforeach()
