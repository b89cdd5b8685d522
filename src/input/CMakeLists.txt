warpsight_folder(input
  SOURCES inputs.cpp
  USES trace)
