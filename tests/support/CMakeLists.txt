add_subdirectory(fuse)

add_library(test_support STATIC files.cpp temp_dir.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
# Programs that stand outside the product link it too.
target_compile_options(test_support PRIVATE -fno-sanitize=all -fno-lto)

add_library(allocation_count OBJECT allocation_count.cpp)
target_include_directories(allocation_count PUBLIC ${PROJECT_SOURCE_DIR})

if(NOT TARGET loopserve)
  return()
endif()

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(OpenSSL 3.0 REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

# Its functions run before a sanitizer is ready.
add_library(clock_shift MODULE clock_shift.cpp)
target_compile_options(clock_shift PRIVATE -fno-sanitize=all)
target_link_options(clock_shift PRIVATE -fno-sanitize=all)

# What it takes to drive the real binary from outside.
add_library(daemon_support STATIC browser.cpp
  background_load.cpp child_process.cpp daemon_process.cpp daemon_test.cpp http_client.cpp json.cpp
  process_facts.cpp scrape.cpp tcp_stream.cpp volume_controller.cpp
  certificate.cpp http2_client.cpp tls_client.cpp)
target_link_libraries(daemon_support PUBLIC test_support GTest::gmock PRIVATE Boost::json
                      OpenSSL::SSL PkgConfig::nghttp2)
loopserve_compile_quickly(daemon_support)
loopserve_stand_outside(daemon_support)
target_compile_definitions(daemon_support PRIVATE
  LOOPSERVE_BINARY="$<TARGET_FILE:loopserve>"
  FAULT_VOLUME_BINARY="$<TARGET_FILE:fault_volume>")
add_dependencies(daemon_support loopserve fault_volume)
