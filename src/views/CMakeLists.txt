warpsight_folder(views COLD USES render findings which timeline device binary)

# The page's parts become string constants: report.css gives report_css.
foreach(asset flame.js format.js kernels.js links.js memory.js page.html rates.js report.css report.html
    ranks.js report.js steps.js timeline.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${asset})
  file(READ html/${asset} text)
  string(MAKE_C_IDENTIFIER ${asset} constant)
  string(APPEND assets "static constexpr const char* ${constant} = R\"asset(${text})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT html_assets.inc CONTENT "@assets@" @ONLY)
target_include_directories(warpsight_views PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
