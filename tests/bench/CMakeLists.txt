add_executable(bench_floor floor.cpp)

# What ./dev bench builds besides the daemon.
add_custom_target(bench_programs)
add_dependencies(bench_programs bench_floor fault_volume)
