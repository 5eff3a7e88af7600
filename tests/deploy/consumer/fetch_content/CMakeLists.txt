cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(loopserve GIT_REPOSITORY ${LOOPSERVE_URL} GIT_TAG main)
FetchContent_MakeAvailable(loopserve)

include(../app.cmake)
