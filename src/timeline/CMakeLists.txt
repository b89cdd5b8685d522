warpsight_folder(timeline USES resolve)
