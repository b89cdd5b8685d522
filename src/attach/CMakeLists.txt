warpsight_folder(attach COLD USES launch)
