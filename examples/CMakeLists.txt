add_executable(control_loop control_loop.c)
target_link_libraries(control_loop PRIVATE flank::flank_static)
