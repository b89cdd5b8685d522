warpsight_folder(analysis
  SOURCES aggregator.cpp blocking_calls.cpp clock_fit.cpp comparison.cpp coverage.cpp
          device_tally.cpp distribution.cpp event_filter.cpp event_log.cpp
          faults.cpp findings.cpp kernel_tally.cpp launch_table.cpp overview.cpp range_tally.cpp
          rank_findings.cpp rank_tally.cpp stamp_join.cpp
          timelines.cpp trace.cpp waste.cpp which.cpp
  USES input)
