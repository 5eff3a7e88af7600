# Directory-scoped, so that a project that adds ours keeps its own flags.
add_compile_options(
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wold-style-cast
  -Wnon-virtual-dtor -Woverloaded-virtual -Wformat=2 -Wimplicit-fallthrough
  # Designated initialisers that leave members at their defaults are the house style.
  -Wno-missing-field-initializers)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlapping copies in plain std::string concatenation (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()

if(LOOPSERVE_WERROR)
  add_compile_options(-Werror)
endif()
