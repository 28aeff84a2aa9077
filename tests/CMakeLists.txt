find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX /fuzzer.cc$)
add_executable(evoconv_tests ${sources})
target_include_directories(evoconv_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(evoconv_tests PRIVATE
  evoconv_api GTest::gmock_main rapidcheck LibArchive::LibArchive PkgConfig::httplib PkgConfig::spng PkgConfig::turbojpeg)
target_compile_definitions(evoconv_tests PRIVATE
  EVOCONV_PROGRAM="$<TARGET_FILE:evoconv>" EVOCONV_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The work is in the library; optimising the tests would only slow the build.
target_compile_options(evoconv_tests PRIVATE -O0)
add_dependencies(evoconv_tests evoconv)
gtest_discover_tests(evoconv_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 600)

add_executable(evoconv_fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cc fuzz/targets.cc)
target_include_directories(evoconv_fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(evoconv_fuzzer PRIVATE evoconv_readers evoconv_network)
target_link_options(evoconv_fuzzer PRIVATE -fsanitize=fuzzer)
