add_subdirectory(fakes)
add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(unit)
