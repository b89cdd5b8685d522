warpsight_folder(device USES arch driver model)
