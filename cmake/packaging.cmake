# The daemon's install rules, and its .deb. The libraries' rules are in loop/ and metrics/.
include(GNUInstallDirs)

install(TARGETS loopserve COMPONENT daemon)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# The unit names /usr/bin and /etc, so it belongs to the package and not to every prefix.
install(FILES deploy/systemd/loopserve.service DESTINATION /lib/systemd/system
  COMPONENT service EXCLUDE_FROM_ALL)
install(FILES deploy/systemd/loopserve.toml DESTINATION /etc/loopserve
  COMPONENT service EXCLUDE_FROM_ALL)
install(DIRECTORY DESTINATION /var/www/html COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL daemon service)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
# Stall reports take their function names from the symbol table.
set(CPACK_STRIP_FILES OFF)
set(CPACK_PACKAGE_CONTACT "loopserve maintainers <root@localhost>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "static file server that shows where its time goes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Serves a directory over HTTP from one event loop that never waits on storage,
and exports that loop's phases, lag and stalls to Prometheus.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION httpd)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_LIST_DIR}/debian/*")
include(CPack)
