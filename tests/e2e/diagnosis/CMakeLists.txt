# Faults with known answers. They measure real time, so each needs the machine to itself. Suites
# whose name begins with "privileged" make cgroups, volumes or namespaces.
file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
add_executable(diagnosis_tests ${sources} ../privileged/volume_test.cpp)
target_link_libraries(diagnosis_tests PRIVATE daemon_support GTest::gtest_main)
loopserve_compile_quickly(diagnosis_tests)
gtest_discover_tests(diagnosis_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-privileged*"
  PROPERTIES TIMEOUT 120 RUN_SERIAL ON LABELS e2e)
gtest_discover_tests(diagnosis_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "privileged*"
  PROPERTIES TIMEOUT 120 RUN_SERIAL ON LABELS privileged)
