# find_package(loopserve) gives loopserve::loop, and loopserve::metrics, which needs prometheus-cpp.
# Ask for the component "metrics" to have its absence reported here.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Boost 1.81 CONFIG)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(loopserve_prometheus QUIET IMPORTED_TARGET prometheus-cpp-core)
endif()
if("metrics" IN_LIST loopserve_FIND_COMPONENTS AND NOT loopserve_prometheus_FOUND)
  set(loopserve_FOUND FALSE)
  set(loopserve_NOT_FOUND_MESSAGE "loopserve::metrics needs pkg-config and prometheus-cpp-core")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/loopserve-targets.cmake")
