set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
pybind11_add_module(_runtime runtime.cpp)
target_link_libraries(_runtime PRIVATE flank::flank_static)

install(TARGETS _runtime DESTINATION flank COMPONENT python)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/models/ DESTINATION flank/presets COMPONENT python
        FILES_MATCHING PATTERN "*.toml")
