# Writes each file of `folder` to `output` as a C++ initialiser, `{"name", "content"},`. That
# happens as the build is configured, so that clang-tidy finds it too.
function(loopserve_embed folder output)
  file(GLOB files CONFIGURE_DEPENDS "${folder}/*")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(rows "")
  foreach(path IN LISTS files)
    cmake_path(GET path FILENAME name)
    file(READ "${path}" content)
    string(APPEND rows "{\"${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" CONTENT "@rows@" @ONLY)
endfunction()
