cmake_minimum_required(VERSION 3.25)
project(loopserve VERSION 0.1.0 LANGUAGES CXX)

option(LOOPSERVE_BUILD_SERVER "Build the daemon as well as the libraries" ${PROJECT_IS_TOP_LEVEL})
option(LOOPSERVE_BUILD_TESTS "Build the tests and examples" OFF)
option(LOOPSERVE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/warnings.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)

add_subdirectory(loop)
add_subdirectory(metrics)

if(LOOPSERVE_BUILD_SERVER)
  add_subdirectory(config)
  add_subdirectory(server)
  include(cmake/release_flags.cmake)
  include(cmake/packaging.cmake)
endif()

if(LOOPSERVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
