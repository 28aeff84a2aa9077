find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(fuzzer.cc|python/.*|support/.*)$")
set(EVOCONV_TEST_FILES "." CACHE STRING "Build only the test files whose paths match this pattern")
list(FILTER sources INCLUDE REGEX "${EVOCONV_TEST_FILES}")
if(EVOCONV_SANITIZE)
  # Whole searches would take too long, so the tests that run the program are left out, and so is the program.
  foreach(source IN LISTS sources)
    file(STRINGS ${source} runs_program REGEX "#include \"cli/program.h\"")
    if(runs_program)
      list(REMOVE_ITEM sources ${source})
    endif()
  endforeach()
endif()
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(evoconv_test_support STATIC ${support_sources})
target_include_directories(evoconv_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(evoconv_test_support
  PUBLIC evoconv_api GTest::gmock PRIVATE rapidcheck LibArchive::LibArchive PkgConfig::spng PkgConfig::turbojpeg)
# The work is in the library; optimising the tests would only slow the build.
target_compile_options(evoconv_test_support PUBLIC -O0)

add_executable(evoconv_random_models python/random_models.cc)
target_link_libraries(evoconv_random_models PRIVATE evoconv_test_support)

add_slim_twin(evoconv_slim)

add_executable(evoconv_tests ${sources})
target_link_libraries(evoconv_tests PRIVATE evoconv_test_support GTest::gmock_main OpenSSL::Crypto PkgConfig::httplib)
target_compile_definitions(evoconv_tests PRIVATE
  EVOCONV_PROGRAM="$<TARGET_FILE:evoconv>" EVOCONV_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_property(SOURCE cli/slim_test.cc PROPERTY COMPILE_DEFINITIONS EVOCONV_SLIM_PROGRAM="$<TARGET_FILE:evoconv_slim>")
if(NOT EVOCONV_SANITIZE)
  add_dependencies(evoconv_tests evoconv evoconv_slim evoconv_volunteers)
endif()
gtest_discover_tests(evoconv_tests DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 600)

add_executable(evoconv_fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cc fuzz/targets.cc)
target_include_directories(evoconv_fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(evoconv_fuzzer PRIVATE evoconv_readers evoconv_network)
target_link_options(evoconv_fuzzer PRIVATE -fsanitize=fuzzer)

# The tests build it against the installed library; this gives it to the linter.
add_executable(own_trainer EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/own_trainer.cc)
target_link_libraries(own_trainer PRIVATE evoconv::evoconv)
