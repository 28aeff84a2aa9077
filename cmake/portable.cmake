# make_portable(program) lets a program run where there is only glibc, which stays shared so that the GPU driver and
# MPI can be loaded. Libraries that the system has as archives are linked in, and the rest go into lib/ beside it.
function(make_portable program)
  foreach(name IN ITEMS sqlite3 utf8proc xxhash z)
    find_library(STATIC_${name} NAMES lib${name}.a)
    if(STATIC_${name})
      list(APPEND archives ${STATIC_${name}})
    endif()
  endforeach()
  # They come first and whole, which leaves nothing for the shared libraries of the same names to define.
  target_link_options(${program} PRIVATE LINKER:--as-needed,--gc-sections
    "SHELL:-Wl,--whole-archive $<JOIN:${archives}, > -Wl,--no-whole-archive")
  # Unlike RUNPATH, the older RPATH also serves the libraries that the carried ones need.
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${program} PROPERTIES BUILD_RPATH "$ORIGIN/lib")
  add_custom_command(TARGET ${program} POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/carry_libraries.cmake)
endfunction()

# add_slim_twin(name) links the slim program from the objects of the full one. The files that stand for absent parts
# come first, so the linker never takes the real ones from the layers.
function(add_slim_twin name)
  get_property(absent_files GLOBAL PROPERTY EVOCONV_ABSENT_FILES)
  get_target_property(libraries evoconv LINK_LIBRARIES)
  add_executable(${name} ${absent_files} $<TARGET_OBJECTS:evoconv>)
  target_link_libraries(${name} PRIVATE ${libraries} evoconv_api)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME evoconv RUNTIME_OUTPUT_DIRECTORY slim)
  add_dependencies(${name} evoconv)
  make_portable(${name})
endfunction()
