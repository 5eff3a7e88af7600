pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)

add_executable(bench_loop_ours ours.cpp)
target_link_libraries(bench_loop_ours PRIVATE loopserve::metrics)

add_executable(bench_loop_libuv libuv.cpp)
target_link_libraries(bench_loop_libuv PRIVATE PkgConfig::libuv)

set_target_properties(bench_loop_ours bench_loop_libuv PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bench/loop)
add_dependencies(bench_programs bench_loop_ours bench_loop_libuv)

# Each program fails unless every callback ran.
foreach(workload immediates turns timers pool)
  add_test(NAME loop_benchmark.${workload}_runs COMMAND bench_loop_ours ${workload} 20000)
endforeach()
