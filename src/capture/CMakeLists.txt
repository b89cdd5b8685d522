warpsight_folder(capture USES model LINKS ${ZSTD_ARCHIVE})

# Reading a capture is mostly loops over columns, which -O2 does not vectorise.
target_compile_options(warpsight_capture PRIVATE -ftree-vectorize)
