# The calls into the library.

refuse <- function(...) stop(errorCondition(paste0(...), class = "spotwise_input_error"))

as_text <- function(values) {
  text <- enc2utf8(as.character(values))
  text[is.na(values)] <- ""
  text
}

# With R's arguments in place of the command's options.
reword <- function(messages) .Call(core_reword, list(messages = as_text(messages)))

logged_seconds <- 10 # only stages that take so long are named

as_codes <- function(values, levels = unique(values)) list(as_text(levels), match(values, levels, 0L) - 1L)

# Adds the settings, as the command spells them, and what watches the work.
describe_call <- function(settings, threads, verbose, ...) {
  settings <- Filter(Negate(is.null), settings)
  listed <- intersect(c("covariates", "numeric", "categorical"), names(settings))
  settings[listed] <- lapply(settings[listed], paste, collapse = ",")
  lined <- intersect(c("exclude_genes", "factor_levels"), names(settings))
  settings[lined] <- lapply(settings[lined], paste, collapse = "\n")
  if (length(settings) > 0 && (is.null(names(settings)) || any(names(settings) == "" | lengths(settings) != 1))) {
    refuse("each setting needs a name and one value")
  }
  if (!is.null(settings[["unconstrained"]])) settings[["unconstrained"]] <- tolower(settings[["unconstrained"]])
  list(
    ...,
    option_names = gsub("_", "-", as.character(names(settings))),
    option_values = vapply(settings, as_text, ""),
    threads = if (is.null(threads)) 0L else as.integer(threads),
    tell = function(stage, seconds) {
      if (verbose && seconds >= logged_seconds) message(sprintf("spotwise: %s took %.0f s", stage, seconds))
    }
  )
}

# R's own errors name no C++ class, and no call that the user did not make.
checked <- function(call) {
  found <- tryCatch(call, `spotwise::InputError` = function(error) refuse(reword(conditionMessage(error))))
  for (name in intersect(c("warnings", "choices", "doubts"), names(found))) found[[name]] <- reword(found[[name]])
  for (text in if (is.list(found)) found$warnings) warning(warningCondition(text, class = "spotwise_warning"))
  found
}

start_of <- function(source) c(as.integer(charToRaw(source$names[1])), utils::head(source$positions, 1) %% 1000)

run_objects <- function(sources, reference, cell_type_key, assay, study_keys, settings, threads, verbose) {
  start <- proc.time()[["elapsed"]]
  model_file <- tempfile(fileext = ".h5ad")
  on.exit(unlink(model_file))
  cells <- guide <- NULL
  if (inherits(reference, "spotwise_model")) {
    save_model(reference, model_file)
  } else if (inherits(reference, "spotwise_guide")) {
    guide <- reference
  } else {
    cells <- as_reference(reference, cell_type_key, assay)
    settings[["cell_type_key"]] <- cells$key
  }
  groups <- settings[["type_groups"]]
  if (length(groups) > 0 && is.null(names(groups))) refuse("type_groups needs the types as its names")
  split <- isTRUE(settings[["split_counts"]])
  settings[c("type_groups", "split_counts")] <- NULL
  call <- describe_call(
    settings, threads, verbose,
    tissue = sources, reference = cells, guide = guide, model_file = model_file, study_keys = as_text(study_keys),
    group_names = as_text(names(groups)), group_values = as_text(groups), split_counts = split
  )
  found <- checked(.Call(core_run_objects, call))
  if (split) {
    return(found)
  }
  found <- c(found[setdiff(names(found), c("split", "tables"))], as_frames(found$tables))
  types <- if (is.null(cells)) reference[["levels"]] else levels_in(list(cells), cells$key)
  slices <- levels_in(sources, c(settings[["slice_key"]], "slice")[1])
  found <- keep_levels(found, types, settings[["factor_levels"]], slices)
  if (file.exists(model_file)) found$model <- `[[<-`(load_model(model_file), "levels", types)
  # After merge(), this tells one run's spots from another's.
  found$run <- sprintf("%.15g", sum(found$misfit, found$fractions^2, start_of(sources[[1]]), na.rm = TRUE))
  if (verbose) message(sprintf("spotwise: %s (%.1f s)", describe_size(found), proc.time()[["elapsed"]] - start))
  found
}

# From the library's rows, which are its columns. sparseMatrix() would sort them again.
as_sparse <- function(rows, names) {
  methods::new("dgCMatrix", i = rows[[1]], p = as.integer(rows[[2]]), x = rows[[3]], Dim = lengths(names),
               Dimnames = names)
}

as_frames <- function(tables) {
  lapply(tables, function(columns) {
    if (names(columns)[1] != "") {
      return(list2DF(columns))
    }
    structure(do.call(cbind, unname(columns[-1])), dimnames = list(columns[[1]], names(columns)[-1]))
  })
}
