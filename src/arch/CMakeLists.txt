warpsight_folder(arch
  SOURCES products.cpp spelling.cpp
  USES base)
