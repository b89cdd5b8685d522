warpsight_folder(analysis
  SOURCES aggregator.cpp coverage.cpp device_tally.cpp distribution.cpp kernel_names.cpp
          kernel_tally.cpp launch_table.cpp range_tally.cpp timelines.cpp trace.cpp
  USES input)
