cmake_minimum_required(VERSION 3.25)
project(IngotExample LANGUAGES CXX)

find_package(Ingot 0.1 REQUIRED)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE Ingot::Ingot)
