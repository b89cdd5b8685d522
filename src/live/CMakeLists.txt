warpsight_folder(live COLD USES capture device export launch
  LINKS ${EVENT_EXTRA_ARCHIVE} ${EVENT_CORE_ARCHIVE})
