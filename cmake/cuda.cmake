# The CUDA engine, a library apart from evoconv_engine so that programs which only train on the CPU need not carry it.
# All of it but nvidia/ is plain C++, which the tests run on an emulated GPU.
option(EVOCONV_CUDA "Train on NVIDIA GPUs, if the CUDA toolkit is found" ON)

set(folder ${PROJECT_SOURCE_DIR}/src/engine/cuda)
get_target_property(engine_sources evoconv_engine SOURCES)
set(cuda_sources ${engine_sources})
list(FILTER engine_sources EXCLUDE REGEX "/src/engine/cuda/[^/]+$|/src/engine/cuda/nvidia/[^/]+$")
list(REMOVE_ITEM cuda_sources ${engine_sources})
list(FILTER cuda_sources EXCLUDE REGEX "/(no_cuda.cc|nvidia/[^/]+)$")
set_property(TARGET evoconv_engine PROPERTY SOURCES ${engine_sources})
add_library(evoconv_cuda STATIC ${cuda_sources})
target_link_libraries(evoconv_cuda PUBLIC evoconv_engine)
target_link_libraries(evoconv_api PUBLIC evoconv_cuda)

if(EVOCONV_TESTS)
  # The other tests are not optimised, but this file holds the kernels.
  cmake_language(DEFER CALL set_source_files_properties ${PROJECT_SOURCE_DIR}/tests/engine/cuda/emulator.cc
    DIRECTORY ${PROJECT_SOURCE_DIR}/tests PROPERTIES COMPILE_OPTIONS -O1)
endif()

set(nvcc_status "not tried")
if(EVOCONV_CUDA AND NOT EVOCONV_SANITIZE)
  find_package(CUDAToolkit 13.0 QUIET)
  if(CUDAToolkit_FOUND AND TARGET CUDA::cudart_static)
    # nvcc refuses host compilers that are newer than it is, which must not stop the rest of the build.
    set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER})
    execute_process(COMMAND ${nvcc} -E -x cu /dev/null RESULT_VARIABLE nvcc_status OUTPUT_QUIET)
  endif()
endif()
if(NOT nvcc_status EQUAL 0)
  message(STATUS "Building without CUDA")
  target_sources(evoconv_cuda PRIVATE ${folder}/no_cuda.cc)
  return()
endif()

# One file needs nvcc, so it is a command and not a language of the project. Machine code for 8.0 runs on every 8.x, and
# the driver compiles the PTX of 9.0 for later GPUs.
set(object ${PROJECT_BINARY_DIR}/cuda_launches.o)
add_custom_command(OUTPUT ${object} DEPENDS ${folder}/nvidia/launches.cu DEPFILE ${object}.d
  COMMENT "Building the CUDA kernels" VERBATIM COMMAND_EXPAND_LISTS
  COMMAND ${nvcc} -O2 --expt-relaxed-constexpr
    -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]
    -Xcompiler=-fPIC -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
    "$<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror=all-warnings>"
    -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
    -MD -MF ${object}.d -c ${folder}/nvidia/launches.cu -o ${object})
target_sources(evoconv_cuda PRIVATE ${object} ${folder}/nvidia/runtime.cc)
target_link_libraries(evoconv_cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

# cuDNN is loaded when a network needs it, so only its headers are used here.
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS} DOC "The headers of cuDNN 9")
if(CUDNN_INCLUDE_DIR)
  target_sources(evoconv_cuda PRIVATE ${folder}/nvidia/convolutions.cc)
  target_include_directories(evoconv_cuda SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
else()
  message(STATUS "Building without cuDNN, so layered networks will train on the CPU")
  target_sources(evoconv_cuda PRIVATE ${folder}/nvidia/no_cudnn.cc)
endif()

# Never built; this gives the stand-ins to the linter.
add_library(evoconv_cuda_stand_ins OBJECT EXCLUDE_FROM_ALL ${folder}/no_cuda.cc ${folder}/nvidia/no_cudnn.cc)
target_link_libraries(evoconv_cuda_stand_ins PRIVATE evoconv_engine CUDA::toolkit)
