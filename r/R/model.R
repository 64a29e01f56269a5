# A model is the bytes of its file, so that saveRDS() keeps it whole.

load_model <- function(file) {
  file <- path.expand(file)
  types <- checked(.Call(core_model_types, list(model_file = file)))
  structure(list(types = types, bytes = readBin(file, "raw", file.size(file))), class = "spotwise_model")
}

save_model <- function(model, file) {
  if (!inherits(model, "spotwise_model")) refuse("that is no model; take it from results(tissue)$model")
  writeBin(model$bytes, file)
  invisible(file)
}

print.spotwise_model <- function(x, ...) {
  cat(strwrap(paste("A spotwise model of", toString(x$types)), exdent = 2), sep = "\n")
  invisible(x)
}
