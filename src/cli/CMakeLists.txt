warpsight_folder(cli COLD USES api attach export fleet live APART main.cpp
  LINKS CLI11::CLI11)
# CLI11 is slow to compile, so it is kept to one file.
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)

set(skill ${PROJECT_SOURCE_DIR}/python/warpsight/SKILL.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${skill})
file(READ ${skill} text)
file(CONFIGURE OUTPUT skill_text.inc @ONLY
  CONTENT "static constexpr const char* skill_text = R\"skill(@text@)skill\";\n")
target_include_directories(warpsight_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(warpsight_command main.cpp)
target_link_libraries(warpsight_command PRIVATE warpsight_cli)
set_target_properties(warpsight_command PROPERTIES OUTPUT_NAME warpsight)
warpsight_static_runtime(warpsight_command)
warpsight_ship(warpsight_command)
