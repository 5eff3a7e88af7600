find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)

add_library(loopserve_config STATIC
  command_line.cpp environment.cpp file.cpp flags.cpp memory_limit.cpp render.cpp rules.cpp
  table.cpp text.cpp values.cpp)
target_include_directories(loopserve_config PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(loopserve_config PRIVATE CLI11::CLI11 fmt::fmt tomlplusplus::tomlplusplus)
target_compile_definitions(loopserve_config PRIVATE LOOPSERVE_VERSION="${PROJECT_VERSION}")
# This code runs once, at start-up, so a short build and a small binary matter more than speed.
target_compile_options(loopserve_config PRIVATE $<$<CONFIG:Release>:-Os>)
