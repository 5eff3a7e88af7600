# Debian's CMake package for prometheus-cpp also demands civetweb and curl; pkg-config's does not.
pkg_check_modules(loopserve_prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)

include(GNUInstallDirs)

file(GLOB sources CONFIGURE_DEPENDS "src/*.cpp")
add_library(loopserve_metrics STATIC ${sources})
add_library(loopserve::metrics ALIAS loopserve_metrics)
set_target_properties(loopserve_metrics PROPERTIES EXPORT_NAME metrics)
target_include_directories(loopserve_metrics PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(loopserve_metrics PUBLIC loopserve::loop PkgConfig::loopserve_prometheus)

install(TARGETS loopserve_metrics EXPORT loopserve-targets COMPONENT libraries)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT libraries)
