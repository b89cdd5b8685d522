foreach(folder base arch driver device trace record input analysis binary output export session live
               cli)
  add_subdirectory(${folder})
endforeach()

# The public library: the folders that implement include/warpsight/.
set(public_folders base device analysis binary session)
add_library(warpsight SHARED)
add_library(warpsight::warpsight ALIAS warpsight)
foreach(folder ${public_folders})
  target_sources(warpsight PRIVATE $<TARGET_OBJECTS:warpsight_${folder}>)
  target_link_libraries(warpsight PRIVATE warpsight_${folder})
endforeach()
target_include_directories(warpsight PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(warpsight PUBLIC cxx_std_20)
set_target_properties(warpsight PROPERTIES SOVERSION 0 LINKER_LANGUAGE CXX)
warpsight_exports(warpsight ${CMAKE_CURRENT_SOURCE_DIR}/library.map)
warpsight_ship(warpsight)
add_dependencies(warpsight warpsight_recorder)
