add_layer(base LINKS TBB::tbb tomlplusplus::tomlplusplus)
target_include_directories(evoconv_base PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(evoconv_base SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(evoconv_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)

add_layer(network USES base LINKS PkgConfig::xxhash)
add_layer(data USES base LINKS PkgConfig::utf8proc PkgConfig::xxhash)

add_layer(engine USES network data)
target_link_libraries(evoconv_engine PUBLIC PkgConfig::highway)
# Kernels keep vectors in arrays, which SVE and RISC-V's sizeless types forbid. The other two add only build time,
# as does SSE4 under the sanitizers, which see the same code at the other widths.
target_compile_definitions(evoconv_engine PUBLIC
  "HWY_DISABLED_TARGETS=($<$<BOOL:${EVOCONV_SANITIZE}>:HWY_SSE4|>HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

add_layer(evolve USES engine)
register_operators(evoconv_evolve graph_operators evolve/operators)
register_operators(evoconv_evolve exact_operators evolve/exact/operators)
register_operators(evoconv_evolve layered_operators evolve/layered/operators)

add_layer(search USES evolve LINKS SQLiteCpp ZLIB::ZLIB PkgConfig::xxhash)

add_layer(cluster USES search LINKS PkgConfig::xxhash ${CMAKE_DL_LIBS} APART mpi/plugin boinc/worker)
optional_part(cluster EVOCONV_BOINC FILES boinc/md5.cc ABSENT boinc/no_boinc.cc LINKS OpenSSL::Crypto)
file(GLOB boinc_texts CONFIGURE_DEPENDS cluster/boinc/templates/*)
embed(evoconv_cluster ${boinc_texts})

add_layer(readers USES data LINKS ZLIB::ZLIB)
# libvips is loaded when an image needs it, so only its headers are used here.
optional_part(readers EVOCONV_IMAGES FILES images/exif.cc images/jpeg.cc images/png.cc images/tiff_colours.cc
  images/vips.cc ABSENT images/no_images.cc
  LINKS PkgConfig::exif PkgConfig::spng PkgConfig::turbojpeg ${CMAKE_DL_LIBS} INCLUDES ${vips_INCLUDE_DIRS})
optional_part(readers EVOCONV_ARCHIVES FILES files/archive.cc files/archive_reader.cc ABSENT files/no_archives.cc
  LINKS LibArchive::LibArchive)
optional_part(readers EVOCONV_TABLES FILES files/csv_rows.cc ABSENT files/no_tables.cc
  LINKS ${CSV_LIBRARY} INCLUDES ${CSV_INCLUDE_DIR})
optional_part(readers EVOCONV_DOWNLOADS FILES fetch.cc ABSENT no_downloads.cc LINKS CURL::libcurl OpenSSL::Crypto)

add_layer(export USES engine)
optional_part(export EVOCONV_ONNX FILES onnx/builder.cc onnx/onnx.cc ABSENT onnx/no_onnx.cc LINKS onnx_proto)
file(GLOB c_texts CONFIGURE_DEPENDS export/c/*.in export/c/*.inc)
embed(evoconv_export ${c_texts} ${CMAKE_CURRENT_SOURCE_DIR}/data/fit_image.inc)

add_layer(report USES search LINKS ZLIB::ZLIB)
embed(evoconv_report ${CMAKE_CURRENT_SOURCE_DIR}/report/style.css)

add_layer(api USES cluster readers export report)
target_compile_definitions(evoconv_api PRIVATE EVOCONV_VERSION="${PROJECT_VERSION}")

if(EVOCONV_SANITIZE)
  # These layers spend most of their build on the JSON library, so each is compiled as one file. The names in their
  # unnamed namespaces must then differ, or one of the two files be listed here.
  foreach(layer IN ITEMS network evolve search cluster report api)
    set_target_properties(evoconv_${layer} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(evoconv_${layer} PRIVATE -Wno-shadow -Wno-subobject-linkage)
  endforeach()
  set_source_files_properties(evolve/layered/search.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# What the program and the Python module link: it shows include/evoconv and nothing of src.
add_library(evoconv_static INTERFACE)
target_include_directories(evoconv_static INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(evoconv_static INTERFACE $<LINK_ONLY:evoconv_api> nlohmann_json::nlohmann_json)

# The same as a shared library, so that other projects need none of its dependencies' packages.
add_library(evoconv_library SHARED $<TARGET_OBJECTS:evoconv_api>)
add_library(evoconv::evoconv ALIAS evoconv_library)
set_target_properties(evoconv_library PROPERTIES OUTPUT_NAME evoconv EXPORT_NAME evoconv LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(evoconv_library INTERFACE cxx_std_20)
target_include_directories(evoconv_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(evoconv_library PRIVATE evoconv_api PUBLIC nlohmann_json::nlohmann_json)
