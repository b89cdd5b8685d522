warpsight_folder(analysis
  SOURCES aggregator.cpp clock_fit.cpp coverage.cpp device_tally.cpp distribution.cpp
          faults.cpp kernel_tally.cpp launch_table.cpp range_tally.cpp stamp_join.cpp
          timelines.cpp trace.cpp which.cpp
  USES input)
