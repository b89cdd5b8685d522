# A user's project, which tests/cli/test_install.py copies out of the checkout and builds.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(WARPSIGHT_SOURCE)
  add_subdirectory(${WARPSIGHT_SOURCE} warpsight EXCLUDE_FROM_ALL)
else()
  find_package(warpsight 0.1 REQUIRED)
endif()

add_executable(print_metrics print_metrics.cpp)
target_link_libraries(print_metrics PRIVATE warpsight::warpsight)
