option(LOOPSERVE_INSTRUMENTS "Time phases and callbacks. Turn off only to measure the cost" ON)

include(GNUInstallDirs)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "src/*.cpp")
add_library(loopserve_loop STATIC ${sources})
add_library(loopserve::loop ALIAS loopserve_loop)
set_target_properties(loopserve_loop PROPERTIES EXPORT_NAME loop)
target_compile_features(loopserve_loop PUBLIC cxx_std_20)
target_include_directories(loopserve_loop PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(loopserve_loop PRIVATE src)
# Records are written a word at a time and read straight back; wide loads would stall on them.
target_compile_options(loopserve_loop PRIVATE -fno-tree-slp-vectorize)
target_link_libraries(loopserve_loop
  PUBLIC Boost::headers Threads::Threads
  PRIVATE rt ${CMAKE_DL_LIBS})
# Asio's wait goes through the loop (src/poller.hpp). --undefined pulls the wrapper out of the
# archive wherever that stands on the command line.
target_link_options(loopserve_loop INTERFACE
  "LINKER:--wrap=epoll_wait" "LINKER:--undefined=__wrap_epoll_wait")
if(NOT LOOPSERVE_INSTRUMENTS)
  target_compile_definitions(loopserve_loop PUBLIC LOOPSERVE_NO_INSTRUMENTS)
endif()

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/loopserve)
write_basic_package_version_file(loopserve-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS loopserve_loop EXPORT loopserve-targets COMPONENT libraries)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT libraries)
install(EXPORT loopserve-targets NAMESPACE loopserve:: DESTINATION ${package_folder}
  COMPONENT libraries)
install(FILES loopserve-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/loopserve-config-version.cmake
  DESTINATION ${package_folder} COMPONENT libraries)

if(LOOPSERVE_BUILD_TESTS)
  add_subdirectory(examples)
endif()
