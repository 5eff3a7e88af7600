# These build and run containers with podman, as root.
set(prepare ${CMAKE_CURRENT_SOURCE_DIR}/images.sh)

# Named after the build folder, so that two checkouts can test at once.
string(MD5 checkout ${PROJECT_BINARY_DIR})
set(image localhost/loopserve-test-${checkout})

add_test(NAME images.base COMMAND ${prepare} base)
add_test(NAME images.from_the_dockerfile COMMAND ${prepare} daemon ${image})
add_test(NAME images.with_the_deb_installed COMMAND ${prepare} deb ${image} ${PROJECT_BINARY_DIR})
add_test(NAME images.remove COMMAND ${prepare} remove ${image})
# The cost starts them first, so that the tests which mostly wait run beside the compiler.
set_tests_properties(images.base PROPERTIES FIXTURES_SETUP base COST 300)
set_tests_properties(images.from_the_dockerfile PROPERTIES COST 200)
set_tests_properties(images.from_the_dockerfile images.with_the_deb_installed PROPERTIES
  FIXTURES_REQUIRED base FIXTURES_SETUP images)
set_tests_properties(images.remove PROPERTIES FIXTURES_CLEANUP images)
set_tests_properties(images.base images.from_the_dockerfile images.with_the_deb_installed
  images.remove PROPERTIES LABELS deploy TIMEOUT 900)

loopserve_add_test(container_tests LIBRARIES daemon_support
  PROPERTIES LABELS deploy FIXTURES_REQUIRED images)
target_compile_definitions(container_tests PRIVATE IMAGE="${image}")
