# Static where Boost comes with archives, so that the binary does not depend on one Boost release.
if(EXISTS "${Boost_DIR}/../../libboost_url.a")
  set(Boost_USE_STATIC_LIBS ON)
endif()
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url json)
find_package(fmt CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.50)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libbrotlienc libzstd zlib)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET libcrypt)

# One target for each folder, linked only to the folders that it may use.
function(loopserve_add_part folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  add_library(loopserve_${folder} STATIC ${sources})
  target_include_directories(loopserve_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(loopserve_${folder} ${ARGN})
endfunction()

loopserve_add_part(http PUBLIC Boost::headers fmt::fmt PRIVATE Boost::url)
loopserve_add_part(log PUBLIC loopserve_http loopserve::loop PRIVATE spdlog::spdlog)
loopserve_add_part(transport PUBLIC loopserve_log loopserve::metrics
  PRIVATE OpenSSL::SSL PkgConfig::nghttp2)
# See transport/readiness.cpp.
target_link_options(loopserve_transport INTERFACE
  "LINKER:--wrap=epoll_ctl" "LINKER:--undefined=__wrap_epoll_ctl")
# It needs <linux/tcp.h>, which clashes with the <netinet/tcp.h> that Asio includes.
set_source_files_properties(transport/tcp_stream.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
loopserve_add_part(storage PUBLIC loopserve_log loopserve::metrics
  PRIVATE PkgConfig::codecs PkgConfig::xxhash)
loopserve_add_part(site PUBLIC loopserve_storage PRIVATE PkgConfig::crypt)
loopserve_add_part(admin PUBLIC loopserve_transport PRIVATE Boost::json Boost::url)

include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
loopserve_embed(${CMAKE_CURRENT_SOURCE_DIR}/admin/page embedded/page_files.inc)
target_include_directories(loopserve_admin PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

file(GLOB wiring CONFIGURE_DEPENDS "*.cpp")
add_executable(loopserve ${wiring})
target_link_libraries(loopserve PRIVATE loopserve_admin loopserve_config loopserve_site)
target_compile_definitions(loopserve PRIVATE LOOPSERVE_VERSION="${PROJECT_VERSION}")
set_target_properties(loopserve PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
