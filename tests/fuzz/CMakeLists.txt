# A project of its own, because it needs clang, and only the layers that parse.
cmake_minimum_required(VERSION 3.18)
project(floodmark_fuzz LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(top ${PROJECT_SOURCE_DIR}/../..)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  libzstd liblz4 snappy zlib libbrotlienc libbrotlidec jansson)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 FM_VERSION_TEXT="fuzz")
include_directories(${top}/include ${top}/src)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer)

foreach(layer base storage column parquet avro blob text meta wire index)
  file(GLOB found CONFIGURE_DEPENDS ${top}/src/${layer}/*.c)
  list(APPEND sources ${found})
endforeach()
add_library(parsers OBJECT ${sources})
target_compile_options(parsers PRIVATE -O1 -fsanitize=fuzzer-no-link)
target_link_libraries(parsers PUBLIC PkgConfig::LIBRARIES m ${CMAKE_DL_LIBS})

file(GLOB targets CONFIGURE_DEPENDS *.c)
add_executable(fuzz ${targets})
target_link_libraries(fuzz PRIVATE parsers)
target_link_options(fuzz PRIVATE ${sanitizers} -fsanitize=fuzzer LINKER:--wrap=fm_crc32)
# It asks for ASan by gcc's name, to give each object a block of its own.
set_source_files_properties(${top}/src/base/arena.c
  PROPERTIES COMPILE_DEFINITIONS __SANITIZE_ADDRESS__)
set_source_files_properties(${top}/src/text/window.c ${top}/src/text/source.c
  PROPERTIES COMPILE_OPTIONS "-include;${PROJECT_SOURCE_DIR}/text_sizes.h")
