foreach(name harness load publish)
  add_test(NAME bench.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(bench.${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests;BENCH_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
