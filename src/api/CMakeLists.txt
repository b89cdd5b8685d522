warpsight_folder(api USES input launch views)
