# What ships, tested with the release binary by `./dev test deploy`.
if(NOT TARGET loopserve OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

add_compile_definitions(
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  BOOST_FOLDER="${Boost_DIR}")

loopserve_add_test(deploy_tests LIBRARIES daemon_support PROPERTIES LABELS deploy TIMEOUT 300)

add_test(NAME alert_rules.pass_their_unit_tests
  COMMAND promtool test rules ${PROJECT_SOURCE_DIR}/deploy/prometheus/rules_test.yaml)
add_test(NAME release_binary.is_hardened
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/hardening.sh $<TARGET_FILE:loopserve>)
set_tests_properties(alert_rules.pass_their_unit_tests release_binary.is_hardened
  PROPERTIES LABELS deploy)

add_subdirectory(containers)
add_dependencies(deploy_tests container_tests)
