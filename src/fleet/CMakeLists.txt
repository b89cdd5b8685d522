warpsight_folder(fleet COLD USES export input)
target_include_directories(warpsight_fleet SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
