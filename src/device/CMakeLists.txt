warpsight_folder(device
  SOURCES activity.cpp cuda_memory.cpp identity.cpp ids.cpp links.cpp processes.cpp readings.cpp
          survey.cpp
          xid_listener.cpp
  USES arch driver)
