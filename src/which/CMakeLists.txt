warpsight_folder(which USES resolve)
