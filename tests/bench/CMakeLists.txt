add_executable(bench_floor floor.cpp)
add_executable(bench_load load.cpp)

# What ./dev bench builds besides the daemon.
add_custom_target(bench_programs)
add_dependencies(bench_programs bench_floor bench_load fault_volume)
