find_package(prometheus-cpp CONFIG REQUIRED)
add_executable(app ../main.cpp)
target_link_libraries(app PRIVATE loopserve::loop loopserve::metrics prometheus-cpp::pull)
