# cmake -DPROGRAM=file -P carry_libraries.cmake copies the shared libraries that it needs, less glibc's, to lib/ beside it.
cmake_path(REPLACE_FILENAME PROGRAM lib OUTPUT_VARIABLE folder)
cmake_path(GET PROGRAM FILENAME program_name)
file(MAKE_DIRECTORY ${folder})
# From another place the program finds the system's libraries, and not the copies of an earlier build.
set(moved ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${program_name}.moved)
file(COPY_FILE ${PROGRAM} ${moved})
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${moved} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread)\\.so")
file(REMOVE ${moved})
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${folder}/${name} ONLY_IF_DIFFERENT)
endforeach()
