warpsight_folder(output
  SOURCES architectures.cpp check.cpp csv_document.cpp devices_document.cpp devices_page.cpp
          json_document.cpp markdown_page.cpp report_document.cpp report_page.cpp text_page.cpp
          which.cpp
  USES analysis device binary)
target_include_directories(warpsight_output SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
