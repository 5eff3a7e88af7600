# The flags of optimised builds of what ships. The checked builds go without the defences, since
# fortified calls would hide accesses from the sanitizers.
if(NOT PROJECT_IS_TOP_LEVEL OR NOT CMAKE_BUILD_TYPE MATCHES "Rel")
  return()
endif()

set(hardening -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND hardening -fcf-protection=full)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Not pac-ret: the stall unwinder reads return addresses off the stack as they are.
  list(APPEND hardening -mbranch-protection=bti)
endif()

set(tuning -fno-plt)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC would clear each request and response with `rep stos`, which is slow to start.
  list(APPEND tuning -mstringop-strategy=libcall)
endif()

foreach(folder loop metrics config server)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    target_compile_options(${target} PRIVATE -fPIE ${hardening} ${tuning})
  endforeach()
endforeach()

# Link-time optimisation generates the code, so the link needs the compiler's flags too.
target_link_options(loopserve PRIVATE -pie ${hardening} ${tuning}
  "LINKER:-z,relro,-z,now,-z,noexecstack")
