warpsight_folder(render USES base)
target_include_directories(warpsight_render SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
