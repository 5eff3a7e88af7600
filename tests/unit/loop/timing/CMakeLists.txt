# These measure real time, so each needs the machine to itself. Those whose suite is named
# "privileged" make cgroups.
add_executable(loop_timing_tests pace_test.cpp stall_test.cpp starvation_test.cpp)
target_include_directories(loop_timing_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(loop_timing_tests PRIVATE
  loopserve::loop test_support GTest::gmock GTest::gtest_main)
loopserve_compile_quickly(loop_timing_tests)
gtest_discover_tests(loop_timing_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-privileged*"
  PROPERTIES TIMEOUT 120 RUN_SERIAL ON)
gtest_discover_tests(loop_timing_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "privileged*"
  PROPERTIES TIMEOUT 120 RUN_SERIAL ON LABELS privileged)
