# Those of a list go by their names, or else by their numbers.
name_objects <- function(tissue) {
  if (!is_several(tissue)) {
    return(list(tissue = tissue))
  }
  if (length(tissue) == 0) refuse("tissue is an empty list")
  names <- as_text(names(tissue))[seq_along(tissue)]
  names <- ifelse(is.na(names) | names == "", paste0("tissue", seq_along(tissue)), names)
  if (anyDuplicated(names) > 0) refuse("tissue has two objects named '", names[anyDuplicated(names)], "'")
  structure(tissue, names = names)
}

list_positions <- function(positions, tissue, names) {
  if (!is_several(tissue) || is.null(positions)) {
    return(list(positions))
  }
  if (!is_several(positions) || length(positions) != length(tissue)) {
    refuse("positions must be a list too, with a table for each of the ", length(tissue), " objects")
  }
  positions[in_order(names, names(positions))]
}

# The objects, their sources and the settings of a job.
prepare_tissue <- function(tissue, bin_size, settings, sample_key, positions, assay, threads, verbose) {
  objects <- name_objects(tissue)
  each <- Map(function(object, name, places) {
    prepare_object(object, name, places, bin_size, settings[["slice_key"]], sample_key, assay, threads, verbose)
  }, objects, names(objects), list_positions(positions, tissue, names(objects)))
  if (!is.null(bin_size)) settings[["slice_key"]] <- NULL
  list(objects = lapply(each, `[[`, "object"), sources = unname(lapply(each, `[[`, "source")), settings = settings)
}

# One object, or a list like the one that was given.
finish <- function(tissue, job, found, key) {
  objects <- store(job$objects, job$sources, found, key)
  if (is_several(tissue)) structure(objects, names = names(tissue)) else objects[[1]]
}

deconvolve <- function(tissue, reference = NULL, cell_type_key = "cell_type", ..., profiles = NULL, markers = NULL,
                       types = NULL, bin_size = NULL, positions = NULL, assay = NULL, reference_assay = NULL,
                       key_added = "spotwise", threads = NULL, verbose = TRUE) {
  reference <- choose_reference(reference, profiles, markers, types)
  job <- prepare_tissue(tissue, bin_size, list(...), NULL, positions, assay, threads, verbose)
  found <- run_objects(job$sources, reference, cell_type_key, reference_assay, NULL, job$settings, threads, verbose)
  finish(tissue, job, found, key_added)
}

split_counts <- function(tissue, model, ..., positions = NULL, assay = NULL, threads = NULL, verbose = TRUE) {
  if (!inherits(model, "spotwise_model")) refuse("that is no model; take it from results(tissue)$model")
  spots <- as_source(tissue, "tissue", assay, positions)
  settings <- list(..., split_counts = TRUE, mode = "spots", niches = 0)
  found <- run_objects(list(spots), model, NULL, NULL, NULL, settings, threads, verbose)
  names <- list(found$split$genes, spots$names)
  structure(lapply(found$split$parts, as_sparse, names), names = colnames(found$fractions))
}

atlas <- function(tissue, reference = NULL, cell_type_key = "cell_type", ..., profiles = NULL, sample_key = NULL,
                  condition_key = "condition", replicate_key = NULL, covariates = NULL, bin_size = NULL,
                  positions = NULL, assay = NULL, reference_assay = NULL, key_added = "spotwise", threads = NULL,
                  verbose = TRUE) {
  reference <- choose_reference(reference, profiles)
  if (is.null(sample_key)) sample_key <- if (length(name_objects(tissue)) == 1) "sample" else ""
  keys <- list(sample_key, condition_key, if (is.null(replicate_key)) "" else replicate_key)
  if (any(lengths(keys) != 1)) refuse("sample_key, condition_key and replicate_key each name one column")
  settings <- list(..., covariates = covariates)
  job <- prepare_tissue(tissue, bin_size, settings, sample_key, positions, assay, threads, verbose)
  tested <- c(job$settings[["region_key"]], job$settings[["contrast"]], condition_key)[1]
  job$settings$factor_levels <- levels_in(job$sources, tested)
  found <- run_objects(job$sources, reference, cell_type_key, reference_assay, keys, job$settings, threads, verbose)
  if (verbose) message("design: ", found$design)
  finish(tissue, job, found, key_added)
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
    list(..., factor_levels = levels(conditions)), threads, verbose,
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
