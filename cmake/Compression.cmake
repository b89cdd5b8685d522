# libarchive, with the libraries behind the filters that we use.
find_library(LIBARCHIVE_ARCHIVE libarchive.a REQUIRED)
find_library(LZMA_ARCHIVE liblzma.a REQUIRED)
find_library(BZIP2_ARCHIVE libbz2.a REQUIRED)

# Debian's libbz2.a reaches stdio's streams in a way that only a program may, and not a shared
# library. A copy of it is pointed at the variables of base/bzip2_streams.hpp instead.
set(shareable_bzip2 ${PROJECT_BINARY_DIR}/libbz2-shareable.a)
set(renames "")
foreach(stream stdin stdout stderr)
  list(APPEND renames --redefine-sym ${stream}=warpsight_bzip2_${stream})
endforeach()
execute_process(COMMAND ${CMAKE_OBJCOPY} --preserve-dates ${renames} ${BZIP2_ARCHIVE} ${shareable_bzip2}
                COMMAND_ERROR_IS_FATAL ANY)

set(COMPRESSION_ARCHIVES ${LIBARCHIVE_ARCHIVE} ${LZMA_ARCHIVE} ${shareable_bzip2} ${ZSTD_ARCHIVE}
    ${LZ4_ARCHIVE} ${ZLIB_ARCHIVE})
