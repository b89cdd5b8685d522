warpsight_folder(input USES capture
  LINKS ${SQLITE_ARCHIVE} m)
