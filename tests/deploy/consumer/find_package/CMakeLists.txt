cmake_minimum_required(VERSION 3.25)
project(app LANGUAGES CXX)

find_package(loopserve 0.1 REQUIRED COMPONENTS metrics)

include(../app.cmake)
