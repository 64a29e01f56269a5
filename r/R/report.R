# The commands' report.html.

# After merge(), some spots may be of no run, and some of a run that lacked a type.
mapped_spots <- function(found) {
  rows <- which(!is.na(found$slice))
  spots <- take_spots(found)
  if (anyNA(found$slice)) spots <- take_rows(spots, rows)
  for (id in intersect(c("fractions", "lower", "upper"), names(spots))) spots[[id]] <- absent_as_zero(spots[[id]])
  names(spots) <- sub("^labels[.]", "", names(spots))
  is_whole <- function(values) !is.matrix(values) || ncol(values) == ncol(spots$fractions)
  c(Filter(is_whole, spots[names(spots) != "positions"]), spots["positions"], list(names = found$names[rows]))
}

absent_as_zero <- function(table) {
  if (!anyNA(table)) {
    return(table)
  }
  absent <- is.na(table)
  table[absent & rowSums(absent) < ncol(table)] <- 0
  table
}

# Those of the run, though a subset may lack some, so that the others keep their colours.
niche_names <- function(found) {
  own <- setdiff(found[["niche"]], c(NA, "none"))
  union(colnames(found[["niches"]]), own[order(nchar(own), own)])
}

report <- function(object, file, key = "spotwise") {
  found <- unclass(results(object, key))
  spots <- if (is.null(found[["fractions"]])) list() else mapped_spots(found)
  call <- list(
    views = c(found[["views"]], "", "", ""), warnings = as_text(found[["warnings"]]), stored = spots,
    types = as_text(colnames(found[["fractions"]])),
    positions = if (is.null(spots[["positions"]])) matrix(0, 0, 0) else spots$positions,
    as_codes = function(values, name) {
      if (name == "niche") as_codes(values, c(niche_names(found), "none")) else as_codes(values)
    }
  )
  writeLines(checked(.Call(core_render, call)), file, sep = "", useBytes = TRUE)
  invisible(file)
}
