# Puts results into objects, and finds them there. What belongs to a spot goes where subsetting keeps it in step.

as_results <- function(found, source) {
  kept <- found[intersect(names(found), c(
    "fractions", "lower", "upper", "slice", "counts", "misfit", "reference_fit", "doubts", "warnings", "choices",
    "model", "views"
  ))]
  for (name in intersect(names(kept), c("fractions", "lower", "upper"))) {
    dimnames(kept[[name]]) <- list(colnames(source$counts), found$types)
  }
  kept$names <- source$names
  kept$positions <- source$positions
  structure(c(kept, as_frames(found$tables)), class = "spotwise_results")
}

store <- function(object, found, key) {
  if (methods::is(object, "Seurat")) {
    meta <- methods::slot(object, "meta.data")
    earlier <- methods::slot(object, "misc")[[key]]
    meta[intersect(names(meta), paste0(key, "_", colnames(earlier$fractions)))] <- NULL
    for (type in colnames(found$fractions)) meta[[paste0(key, "_", type)]] <- unname(found$fractions[, type])
    methods::slot(object, "meta.data") <- meta # nolint: object_name_linter.
    methods::slot(object, "misc")[[key]] <- found
  } else if (methods::is(object, "SingleCellExperiment")) {
    SingleCellExperiment::reducedDim(object, key) <- found$fractions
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
