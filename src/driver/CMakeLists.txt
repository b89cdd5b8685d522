warpsight_folder(driver USES base
  LINKS warpsight_nvidia_headers)
