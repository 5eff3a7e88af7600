if(NOT TARGET loopserve)
  return()
endif()

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

add_custom_target(fuzzers)

# fuzz_NAME, from the folder NAME. Without libFuzzer it can still be compiled and linted.
function(loopserve_add_fuzzer name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer")
    add_executable(fuzz_${name} ${sources})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  set_target_properties(fuzz_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

add_library(fuzz_connection STATIC EXCLUDE_FROM_ALL common/conversation.cpp)
target_link_libraries(fuzz_connection PUBLIC loopserve_transport)
# A wall clock that stands still, so that a run can be repeated.
target_link_options(fuzz_connection INTERFACE "LINKER:--wrap=time")

loopserve_add_fuzzer(http1 fuzz_connection)
loopserve_add_fuzzer(http2 fuzz_connection PkgConfig::nghttp2)
loopserve_add_fuzzer(parsers loopserve_config loopserve_site loopserve_transport test_support Boost::json)
loopserve_add_fuzzer(state loopserve_storage)
target_include_directories(fuzz_state PRIVATE ${PROJECT_SOURCE_DIR}/loop/src)
