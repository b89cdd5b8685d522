warpsight_folder(record
  SOURCES activity_buffers.cpp activity_records.cpp call_watcher.cpp calling_file.cpp
          capture_output.cpp
          engine.cpp gpu_ids.cpp journal.cpp memory_calls.cpp memory_ledger.cpp nvtx_hooks.cpp
          watch_list.cpp worker.cpp
  USES trace driver)

add_library(warpsight_recorder MODULE injection.cpp)
target_link_libraries(warpsight_recorder PRIVATE warpsight_record)
# The driver and NVTX keep pointers into it.
target_link_options(warpsight_recorder PRIVATE LINKER:-z,nodelete LINKER:-z,now)
warpsight_exports(warpsight_recorder ${CMAKE_CURRENT_SOURCE_DIR}/injection.map)
warpsight_static_runtime(warpsight_recorder)
warpsight_ship(warpsight_recorder)
