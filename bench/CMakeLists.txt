# Built only when asked for, as ./dev bench does.
add_executable(evoconv_peak EXCLUDE_FROM_ALL peak.cc)
target_include_directories(evoconv_peak PRIVATE .)
target_link_libraries(evoconv_peak PRIVATE evoconv_engine)
