find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_compile_definitions(LOOPSERVE_SANITIZED)
endif()

function(loopserve_compile_quickly target)
  # Test code gains nothing from the optimiser, and compiles much faster without it.
  target_compile_options(${target} PRIVATE -O0)
  # One translation unit, since parsing GoogleTest and Asio is most of the cost of each file.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# For a target that holds none of the product, and those that link it. A sanitizer would only watch
# the test, and make it slower to compile and to run.
function(loopserve_stand_outside target)
  target_compile_options(${target} PUBLIC -fno-sanitize=all -fno-lto)
  target_link_options(${target} PUBLIC -fno-sanitize=all -fno-lto)
endfunction()

# One test program from every .cpp file in the calling folder.
function(loopserve_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;PROPERTIES")
  file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  loopserve_compile_quickly(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120 ${arg_PROPERTIES})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS "*/CMakeLists.txt" "unit/*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
