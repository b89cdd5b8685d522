warpsight_folder(record USES binary capture cpython driver hooks APART injection.cpp loader_wraps.cpp
  LAYERS support loader journal python native nvtx mpi torch compile origins calls cupti sampler core)

# The observer's Python becomes two string constants. The files of the second are joined into one
# module, so their imports of each other are taken out.
function(embed_observer constant)
  foreach(name IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compile/observer/${name}.py)
    file(READ compile/observer/${name}.py text)
    string(REGEX REPLACE "\nfrom \\.[a-z_]+ import (\\([^)]*\\)|[^\n]*)" "" text "${text}")
    string(APPEND joined "${text}")
  endforeach()
  set(sources "${sources}constexpr const char* ${constant} = R\"python(${joined})python\";\n" PARENT_SCOPE)
endfunction()
embed_observer(hooks_source hooks)
embed_observer(observer_source rows reasons traced_graph wrapper_code generated_code compiles)
file(CONFIGURE OUTPUT observer_sources.inc CONTENT "@sources@" @ONLY)
target_include_directories(warpsight_record PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The hooks' declarations of the driver's older functions must not meet other files' macros.
set_source_files_properties(sampler/driver_hooks.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(warpsight_recorder MODULE injection.cpp loader_wraps.cpp)
target_link_libraries(warpsight_recorder PRIVATE warpsight_record)
# The driver and NVTX keep pointers into it.
target_link_options(warpsight_recorder PRIVATE LINKER:-z,nodelete LINKER:-z,now
  LINKER:--wrap=dl_iterate_phdr LINKER:--wrap=_Unwind_Find_FDE)
warpsight_exports(warpsight_recorder ${CMAKE_CURRENT_SOURCE_DIR}/injection.map)
warpsight_static_runtime(warpsight_recorder)
warpsight_ship(warpsight_recorder)
add_dependencies(warpsight_recorder warpsight_preload)
