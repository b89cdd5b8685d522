warpsight_folder(output
  SOURCES csv_document.cpp json_document.cpp markdown_page.cpp report_document.cpp report_page.cpp
          text_page.cpp
  USES analysis)
target_include_directories(warpsight_output SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
