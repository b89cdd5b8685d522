warpsight_folder(findings USES report)
