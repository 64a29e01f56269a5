# Puts results into objects, and finds them there. What belongs to a spot goes where subsetting keeps it in step.

named_fractions <- function(found, spots) {
  tables <- found[intersect(names(found), c("fractions", "lower", "upper", "rna", "cells"))]
  lapply(tables, structure, dimnames = list(spots, found$types))
}

as_results <- function(found, source) {
  spots <- colnames(source$counts)
  kept <- c(named_fractions(found, spots), found[intersect(names(found), c(
    "slice", "counts", "misfit", "niche", "reference_fit", "unknown_types", "similar_types", "doubts", "warnings",
    "choices", "design", "model", "views"
  ))])
  if (!is.null(found[["labels"]])) kept$labels <- list2DF(found$labels)
  if (!is.null(found[["groups"]])) kept$groups <- named_fractions(found$groups, spots)
  if (!is.null(found[["niches"]])) {
    kept$niches <- structure(found$niches, dimnames = list(found$types, seq_len(ncol(found$niches))))
    kept$colocation <- structure(found$colocation, dimnames = list(found$types, found$types))
  }
  kept$names <- source$names
  kept$positions <- source$positions
  structure(c(kept, as_frames(found$tables)), class = "spotwise_results")
}

# With NULL for those that this run lacks, which removes an earlier run's.
spot_columns <- function(found, key) {
  labelled <- c("class", "first_type", "second_type", "probability")
  columns <- c(lapply(labelled, function(name) found[["labels"]][[name]]), list(found[["niche"]]))
  structure(columns, names = paste0(key, ".", c(labelled, "niche")))
}

store <- function(object, found, key) {
  columns <- spot_columns(found, key)
  if (methods::is(object, "Seurat")) {
    meta <- methods::slot(object, "meta.data")
    earlier <- methods::slot(object, "misc")[[key]]
    meta[intersect(names(meta), paste0(key, "_", colnames(earlier$fractions)))] <- NULL
    for (type in colnames(found$fractions)) meta[[paste0(key, "_", type)]] <- unname(found$fractions[, type])
    for (name in names(columns)) meta[[name]] <- columns[[name]]
    methods::slot(object, "meta.data") <- meta # nolint: object_name_linter.
    methods::slot(object, "misc")[[key]] <- found
  } else if (methods::is(object, "SingleCellExperiment")) {
    SingleCellExperiment::reducedDim(object, key) <- found$fractions
    for (name in names(columns)) object[[name]] <- columns[[name]]
    S4Vectors::metadata(object)[[key]] <- found
  } else {
    object <- found
  }
  object
}

results <- function(object, key = "spotwise") {
  found <- if (methods::is(object, "Seurat")) {
    methods::slot(object, "misc")[[key]]
  } else if (methods::is(object, "SingleCellExperiment")) {
    S4Vectors::metadata(object)[[key]]
  } else {
    object
  }
  if (!inherits(found, "spotwise_results")) refuse("there are no results under '", key, "'; run deconvolve() first")
  found
}

fractions <- function(object, key = "spotwise") {
  found <- results(object, key)[["fractions"]]
  if (methods::is(object, "SingleCellExperiment")) {
    return(SingleCellExperiment::reducedDim(object, key))
  }
  if (methods::is(object, "Seurat")) {
    types <- colnames(found)
    found <- as.matrix(methods::slot(object, "meta.data")[paste0(key, "_", types)])
    colnames(found) <- types
  }
  found
}

print.spotwise_results <- function(x, ...) {
  if (!is.null(x[["fractions"]])) {
    fit <- toString(x$reference_fit)
    cat(sprintf("%d spots by %d cell types. Reference fit: %s\n", nrow(x$fractions), ncol(x$fractions), fit))
  }
  cat(strwrap(paste("Parts:", toString(setdiff(names(x), "views"))), exdent = 2), sep = "\n")
  invisible(x)
}
