# Built only when asked for, as ./dev bench and the tests do.
add_executable(evoconv_peak EXCLUDE_FROM_ALL peak.cc)
target_include_directories(evoconv_peak PRIVATE .)
target_link_libraries(evoconv_peak PRIVATE evoconv_engine)

add_executable(evoconv_volunteers EXCLUDE_FROM_ALL volunteers/crowd.cc volunteers/main.cc)
target_link_libraries(evoconv_volunteers PRIVATE evoconv_cluster CLI11::CLI11)
