deconvolve <- function(tissue, reference, cell_type_key = "cell_type", ..., positions = NULL, assay = NULL,
                       reference_assay = NULL, key_added = "spotwise", threads = NULL, verbose = TRUE) {
  spots <- as_source(tissue, "tissue", assay, positions)
  found <- run_objects(list(spots), reference, cell_type_key, reference_assay, NULL, list(...), threads, verbose)
  store(tissue, as_results(found, spots), key_added)
}

atlas <- function(tissue, reference, cell_type_key = "cell_type", ..., sample_key = "sample",
                  condition_key = "condition", replicate_key = NULL, positions = NULL, assay = NULL,
                  reference_assay = NULL, key_added = "spotwise", threads = NULL, verbose = TRUE) {
  spots <- as_source(tissue, "tissue", assay, positions)
  if (is.null(replicate_key)) replicate_key <- if ("replicate" %in% spots$obs$columns) "replicate" else ""
  keys <- list(sample_key, condition_key, replicate_key)
  if (any(lengths(keys) != 1)) refuse("sample_key, condition_key and replicate_key each name one column")
  found <- run_objects(list(spots), reference, cell_type_key, reference_assay, keys, list(...), threads, verbose)
  store(tissue, as_results(found, spots), key_added)
}

dsection <- function(expression, proportions, conditions, ..., threads = NULL, verbose = TRUE) {
  samples <- colnames(expression)
  in_order <- function(given) {
    if (is.null(samples) || is.null(given) || identical(given, samples)) {
      return(TRUE)
    }
    if (anyDuplicated(given) > 0 || !setequal(given, samples)) refuse("the inputs must name the same samples")
    match(samples, given)
  }
  proportions <- as.matrix(proportions)[, in_order(colnames(proportions)), drop = FALSE]
  call <- describe_call(
    list(...), threads, verbose,
    expression = as.matrix(expression), expression_names = as_text(rownames(expression)),
    proportions = proportions, proportions_names = as_text(rownames(proportions)),
    conditions = as_text(conditions[in_order(names(conditions))])
  )
  found <- checked(.Call(core_run_bulk, call))
  tables <- as_frames(found$tables)
  colnames(tables$proportions) <- samples
  structure(c(tables, found[c("warnings", "views")]), class = "spotwise_results")
}

report <- function(object, file, key = "spotwise") {
  found <- unclass(results(object, key))
  call <- found[c("views", "warnings")]
  call["fractions"] <- list(found[["fractions"]])
  if (!is.null(call$fractions)) {
    call[c("names", "counts", "misfit")] <- found[c("names", "counts", "misfit")]
    call$types <- as_text(colnames(found$fractions))
    call$slice <- as_codes(found$slice)
    call$positions <- if (is.null(found[["positions"]])) matrix(0, 0, 0) else found$positions
  }
  writeLines(checked(.Call(core_render, call)), file, sep = "", useBytes = TRUE)
  invisible(file)
}
