# The spotwise library goes beside the package's own, so that the package needs no other copy.
for (part in list(c("libs", "spotwise.so"), c("core", Sys.glob("core/libspotwise.so.*")))) {
  dir.create(file.path(R_PACKAGE_DIR, part[1]), showWarnings = FALSE)
  file.copy(part[-1], file.path(R_PACKAGE_DIR, part[1]), overwrite = TRUE)
}
if (file.exists("symbols.rds")) file.copy("symbols.rds", file.path(R_PACKAGE_DIR, "libs"))
