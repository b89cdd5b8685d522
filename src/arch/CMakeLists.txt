warpsight_folder(arch USES base)
