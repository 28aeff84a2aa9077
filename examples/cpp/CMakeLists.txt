cmake_minimum_required(VERSION 3.25)
project(own_trainer LANGUAGES CXX)

find_package(evoconv 0.2 REQUIRED)
add_executable(own_trainer own_trainer.cc)
target_link_libraries(own_trainer PRIVATE evoconv::evoconv)
