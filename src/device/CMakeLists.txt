warpsight_folder(device
  SOURCES sampler.cpp
  USES driver)
