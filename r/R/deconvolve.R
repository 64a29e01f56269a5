deconvolve <- function(tissue, reference = NULL, cell_type_key = "cell_type", ..., profiles = NULL, markers = NULL,
                       types = NULL, bin_size = NULL, positions = NULL, assay = NULL, reference_assay = NULL,
                       key_added = "spotwise", threads = NULL, verbose = TRUE) {
  reference <- choose_reference(reference, profiles, markers, types)
  job <- prepare_tissue(tissue, bin_size, list(...), NULL, positions, assay, threads, verbose)
  found <- run_objects(list(job$spots), reference, cell_type_key, reference_assay, NULL, job$settings, threads, verbose)
  store(job$tissue, found, job$spots, key_added)
}

split_counts <- function(tissue, model, ..., positions = NULL, assay = NULL, threads = NULL, verbose = TRUE) {
  if (!inherits(model, "spotwise_model")) refuse("that is no model; take it from results(tissue)$model")
  spots <- as_source(tissue, "tissue", assay, positions)
  settings <- list(..., split_counts = TRUE, mode = "spots", niches = 0)
  found <- run_objects(list(spots), model, NULL, NULL, NULL, settings, threads, verbose)
  names <- list(found$split$genes, spots$names)
  structure(lapply(found$split$parts, as_sparse, names), names = colnames(found$fractions))
}

atlas <- function(tissue, reference = NULL, cell_type_key = "cell_type", ..., profiles = NULL, sample_key = "sample",
                  condition_key = "condition", replicate_key = NULL, covariates = NULL, bin_size = NULL,
                  positions = NULL, assay = NULL, reference_assay = NULL, key_added = "spotwise", threads = NULL,
                  verbose = TRUE) {
  reference <- choose_reference(reference, profiles)
  keys <- list(sample_key, condition_key, if (is.null(replicate_key)) "" else replicate_key)
  if (any(lengths(keys) != 1)) refuse("sample_key, condition_key and replicate_key each name one column")
  settings <- list(..., covariates = covariates)
  job <- prepare_tissue(tissue, bin_size, settings, sample_key, positions, assay, threads, verbose)
  found <- run_objects(list(job$spots), reference, cell_type_key, reference_assay, keys, job$settings, threads, verbose)
  if (verbose) message("design: ", found$design)
  store(job$tissue, found, job$spots, key_added)
}

# Where both are named, the places of `samples` among `given`.
in_order <- function(samples, given) {
  if (is.null(samples) || is.null(given) || identical(given, samples)) {
    return(TRUE)
  }
  if (anyDuplicated(given) > 0 || !setequal(given, samples)) refuse("the inputs must name the same samples")
  match(samples, given)
}

as_sheet <- function(samples, names, count) {
  samples <- as.data.frame(samples)
  if (nrow(samples) != count) refuse("samples has ", nrow(samples), " rows, and expression has ", count, " samples")
  given <- if (is.character(attr(samples, "row.names"))) rownames(samples)
  if (setequal(samples[["sample"]], names)) given <- as.character(samples[["sample"]])
  as_table("samples", samples[in_order(names, given), , drop = FALSE])
}

dsection <- function(expression, proportions, conditions, ..., samples = NULL, threads = NULL, verbose = TRUE) {
  names <- colnames(expression)
  proportions <- as.matrix(proportions)[, in_order(names, colnames(proportions)), drop = FALSE]
  call <- describe_call(
    list(...), threads, verbose,
    expression = as.matrix(expression), expression_names = as_text(rownames(expression)),
    proportions = proportions, proportions_names = as_text(rownames(proportions)),
    conditions = as_text(conditions[in_order(names, names(conditions))]),
    samples = if (!is.null(samples)) as_sheet(samples, names, ncol(expression))
  )
  found <- checked(.Call(core_run_bulk, call))
  tables <- as_frames(found$tables)
  colnames(tables$proportions) <- names
  structure(c(tables, found[c("design", "warnings", "views")]), class = "spotwise_results")
}

report <- function(object, file, key = "spotwise") {
  found <- unclass(results(object, key))
  call <- c(found[c("views", "warnings")], list(
    stored = c(found, found[["labels"]]),
    types = as_text(colnames(found[["fractions"]])),
    positions = if (is.null(found[["positions"]])) matrix(0, 0, 0) else found$positions,
    as_codes = function(values, name) {
      if (name == "niche") as_codes(values, c(colnames(found$niches), "none")) else as_codes(values)
    }
  ))
  writeLines(checked(.Call(core_render, call)), file, sep = "", useBytes = TRUE)
  invisible(file)
}
