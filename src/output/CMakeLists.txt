warpsight_folder(output
  SOURCES architectures.cpp check.cpp comparison.cpp csv_document.cpp devices_document.cpp devices_page.cpp
          html_report.cpp json_document.cpp markdown_page.cpp report_document.cpp report_page.cpp text_page.cpp
          which.cpp
  USES analysis device binary)
target_include_directories(warpsight_output SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})

# The page's parts become string constants: report.css gives report_css.
foreach(asset format.js kernels.js report.css report.html report.js timeline.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${asset})
  file(READ html/${asset} text)
  string(MAKE_C_IDENTIFIER ${asset} constant)
  string(APPEND assets "static constexpr const char* ${constant} = R\"asset(${text})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT html_assets.inc CONTENT "@assets@" @ONLY)
target_include_directories(warpsight_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
