warpsight_folder(arch
  SOURCES compatibility.cpp products.cpp spelling.cpp
  USES base)
