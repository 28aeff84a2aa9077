# add_layer(name USES layers... LINKS libraries... APART folders...) builds src/<name>, less the folders that have
# targets of their own, as the library evoconv_<name>.
# Its include path holds only itself and the layers that it uses, so an include against the order does not compile.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS;APART")
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  foreach(folder IN LISTS arg_APART)
    list(FILTER sources EXCLUDE REGEX "/${name}/${folder}/")
  endforeach()
  list(TRANSFORM arg_USES PREPEND evoconv_)
  add_library(evoconv_${name} STATIC ${sources})
  target_include_directories(evoconv_${name} PUBLIC ${view})
  target_link_libraries(evoconv_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()

# Generates `Operators <function>()`, which calls `register_<file name>` of each file in the folder.
function(register_operators target function folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cc)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    string(APPEND declarations "void register_${name}(Operators& operators);\n")
    string(APPEND calls "  register_${name}(operators);\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/operators.cc.in ${function}.cc @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
endfunction()
