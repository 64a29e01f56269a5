# The R half of features.py, which passes the folder. It prints each feature's name and seconds.
folder <- commandArgs(trailingOnly = TRUE)[1]

read_part <- function(stem) {
  path <- function(ending) file.path(folder, paste0(stem, ".", ending))
  numbers <- function(ending, kind, bytes) readBin(path(ending), kind, file.size(path(ending)) / bytes)
  table <- read.csv(path("csv"), row.names = 1)
  genes <- readLines(path("genes"))
  counts <- Matrix::sparseMatrix(
    numbers("indices", "integer", 4), p = numbers("indptr", "integer", 4), x = numbers("data", "double", 8),
    dims = c(length(genes), nrow(table)), dimnames = list(genes, rownames(table)), index1 = FALSE
  )
  list(counts = counts, table = table)
}

timed <- function(name, call) {
  cat(name, system.time(result <- call)[["elapsed"]], "\n")
  invisible(result)
}

spots <- read_part("r_spots")
cells <- read_part("r_cells")
pairs <- read.csv(file.path(folder, "groups.csv"), header = FALSE)
groups <- setNames(pairs[[2]], pairs[[1]])
on_spots <- function(job, ...) job(spots$counts, ..., positions = spots$table, verbose = FALSE)

found <- timed("deconvolve", on_spots(spotwise::deconvolve, cells$counts, cells$table$cell_type))
timed("report", spotwise::report(found, file.path(folder, "report.html")))
save <- function(plot, side) ggplot2::ggsave(file.path(folder, "r.png"), plot, width = side, height = side, dpi = 100)
invisible(loadNamespace("ggplot2"))
timed("maps", save(spotwise::plot_fractions(found), 12))
timed("pies", save(spotwise::plot_pies(found), 7))
timed("types", save(spotwise::plot_labels(found), 7))
timed("bars", save(spotwise::plot_composition(found), 7))
timed("model", on_spots(spotwise::deconvolve, found$model))
timed("labels", on_spots(spotwise::deconvolve, found$model, mode = "cells"))
timed("groups", on_spots(spotwise::deconvolve, found$model, cells_per_spot = 5, type_groups = groups))
timed("split", on_spots(spotwise::split_counts, found$model))
