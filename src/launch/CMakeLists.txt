warpsight_folder(launch USES capture device symbols)
