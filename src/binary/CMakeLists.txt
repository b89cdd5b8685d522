warpsight_folder(binary
  SOURCES bytes.cpp check.cpp code.cpp elf.cpp fatbin.cpp file_formats.cpp inflated.cpp verdict.cpp
          walk.cpp zip.cpp
  USES arch
  LINKS ${LZ4_ARCHIVE} ${ZSTD_ARCHIVE} ${ZLIB_ARCHIVE})
