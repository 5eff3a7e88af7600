pkg_check_modules(fuse3 REQUIRED IMPORTED_TARGET fuse3>=3.12)

add_executable(fault_volume commands.cpp fault_table.cpp main.cpp passthrough.cpp)
target_include_directories(fault_volume PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fault_volume PRIVATE FUSE_USE_VERSION=312)
target_link_libraries(fault_volume PRIVATE PkgConfig::fuse3 Threads::Threads)
set_target_properties(fault_volume PROPERTIES UNITY_BUILD ON)
loopserve_stand_outside(fault_volume)
