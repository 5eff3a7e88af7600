find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)

loopserve_add_test(loop_tests LIBRARIES loopserve::loop test_support Boost::json)
target_include_directories(loop_tests PRIVATE ${PROJECT_SOURCE_DIR}/loop/src)
target_compile_definitions(loop_tests PRIVATE
  EXAMPLES_FOLDER="${PROJECT_BINARY_DIR}/examples"
  NODE_SCENARIOS="${CMAKE_CURRENT_SOURCE_DIR}/node_order.js")
# The linker wraps only references between object files, so the counter needs one of its own.
set_source_files_properties(epoll_counter.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-lto)
get_directory_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/loop/examples BUILDSYSTEM_TARGETS)
add_dependencies(loop_tests ${examples})

add_subdirectory(timing)
add_subdirectory(${PROJECT_SOURCE_DIR}/tests/bench/loop bench)
