warpsight_folder(analysis USES input)
