# cmake -DPROGRAM=file -P carry_libraries.cmake copies the shared libraries that it needs, less glibc's, to lib/ beside it.
cmake_path(REPLACE_FILENAME PROGRAM lib OUTPUT_VARIABLE folder)
file(MAKE_DIRECTORY ${folder})
# From another place the program finds the system's libraries, and not the copies of an earlier build.
file(COPY_FILE ${PROGRAM} ${folder}/moved)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${folder}/moved RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|rt|pthread)\\.so")
file(REMOVE ${folder}/moved)
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${folder}/${name} ONLY_IF_DIFFERENT)
endforeach()
