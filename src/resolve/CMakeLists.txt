warpsight_folder(resolve USES model)
