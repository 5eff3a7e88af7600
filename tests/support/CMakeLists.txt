add_subdirectory(fuse)

add_library(test_support STATIC files.cpp temp_dir.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
