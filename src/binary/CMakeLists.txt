warpsight_folder(binary USES arch
  LINKS ${LZ4_ARCHIVE} ${ZSTD_ARCHIVE} ${ZLIB_ARCHIVE})
