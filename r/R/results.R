# A run's results, as the parts that have a row for each spot, and the record of all else.

# Their places in the results. An id such as "groups.lower" is that of results$groups$lower.
spot_parts <- function() {
  known <- .Call(core_spot_outputs, list())
  parts <- list2DF(list(
    part = c(known$part, "", ""), name = c(known$name, "positions", "run"), is_table = c(known$is_table, TRUE, FALSE)
  ))
  parts$id <- ifelse(parts$part == "", parts$name, paste0(parts$part, ".", parts$name))
  parts
}

take_spots <- function(found) {
  parts <- spot_parts()
  spots <- Map(function(part, name) (if (part == "") found else found[[part]])[[name]], parts$part, parts$name)
  Filter(Negate(is.null), structure(spots, names = parts$id))
}

take_record <- function(found) {
  parts <- spot_parts()
  record <- unclass(found)[setdiff(names(found), c(parts$part, parts$id, "names"))]
  record$run <- found[["run"]][1]
  record
}

take_rows <- function(spots, rows) {
  lapply(spots, function(values) if (is.matrix(values)) values[rows, , drop = FALSE] else values[rows])
}

name_rows <- function(spots, names) {
  lapply(spots, function(values) if (is.matrix(values)) `rownames<-`(values, names) else values)
}

# The result is a factor only if all are.
bind_columns <- function(pieces) unlist(if (all(vapply(pieces, is.factor, TRUE))) pieces else lapply(pieces, as.vector))

# What only some objects have is NA in the others.
bind_spots <- function(each) {
  if (length(each) == 1) {
    return(each[[1]])
  }
  rows <- vapply(each, function(spots) NROW(spots[["fractions"]]), 0)
  sapply(unique(unlist(lapply(each, names))), simplify = FALSE, function(id) {
    pieces <- lapply(each, `[[`, id)
    columns <- unique(unlist(lapply(pieces, colnames)))
    if (is.null(columns)) {
      return(bind_columns(Map(function(values, count) if (is.null(values)) rep(NA, count) else values, pieces, rows)))
    }
    do.call(rbind, Map(function(values, count) {
      whole <- matrix(NA_real_, count, length(columns), dimnames = list(rownames(values), columns))
      if (!is.null(values)) whole[, colnames(values)] <- values
      whole
    }, pieces, rows))
  })
}

as_results <- function(spots, record, names) {
  parts <- spot_parts()
  found <- list()
  for (n in which(parts$id %in% names(spots))) {
    values <- structure(list(spots[[parts$id[n]]]), names = parts$name[n])
    if (parts$part[n] == "") found <- c(found, values) else found[[parts$part[n]]] <- c(found[[parts$part[n]]], values)
  }
  if (!is.null(found[["labels"]])) found$labels <- list2DF(found$labels)
  found$names <- names
  structure(c(found, record[setdiff(names(record), names(found))]), class = "spotwise_results")
}

# Two runs may have one name for two slices, and one number for two niches.
tell_runs_apart <- function(spots, runs) {
  number <- match(spots$run, runs)
  for (id in intersect(c("slice", "niche"), names(spots))) {
    values <- as.character(spots[[id]])
    is_shared <- id == "niche" || any(tapply(number, values, function(own) length(unique(own))) > 1)
    is_named <- !is.na(values) & !(id == "niche" & values %in% "none")
    if (is_shared) spots[[id]] <- ifelse(is_named, sprintf("%s (run %d)", values, number), values)
  }
  spots
}

results <- function(object, key = "spotwise") {
  if (inherits(object, "spotwise_results")) {
    return(object)
  }
  found <- read_objects(object, key)
  runs <- setdiff(found$spots[["run"]], NA)
  if (length(runs) > 1) {
    return(as_results(tell_runs_apart(found$spots, runs), list(), found$names))
  }
  as_results(found$spots, Find(function(record) all(record[["run"]] == runs), found$records), found$names)
}

fractions <- function(object, key = "spotwise") read_objects(object, key, "fractions")$spots[["fractions"]]

# Where the user's column is a factor, so are the results that name its values.
with_levels <- function(values, levels) {
  if (is.null(levels) || is.null(values)) values else factor(values, union(levels, sort(unique(values))))
}

keep_levels <- function(found, types, conditions, slices) {
  found$cell_types <- union(intersect(types, colnames(found$fractions)), colnames(found$fractions))
  types <- if (!is.null(types)) union(types, found$cell_types)
  for (name in intersect(c("first_type", "second_type"), names(found[["labels"]]))) {
    found$labels[[name]] <- with_levels(found$labels[[name]], types)
  }
  for (name in intersect(c("tests", "abundance"), names(found))) {
    found[[name]]$cell_type <- with_levels(found[[name]]$cell_type, types)
  }
  if (!is.null(found[["replicates"]]) && all(found$replicates$condition %in% conditions)) {
    found$replicates$condition <- with_levels(found$replicates$condition, conditions)
  }
  if (all(found$slice %in% slices)) found$slice <- with_levels(found$slice, slices)
  found
}

describe_size <- function(found) {
  fit <- if (!is.null(found[["reference_fit"]])) paste(". Reference fit:", found$reference_fit)
  paste0(nrow(found$fractions), " spots by ", ncol(found$fractions), " cell types", fit)
}

describe_tests <- function(tests) {
  calls <- tapply(tests$q < 0.05, factor(tests$contrast, unique(tests$contrast)), sum, na.rm = TRUE)
  listed <- if (length(calls) > 0) toString(paste(calls, "for", names(calls)), 200) else "none made"
  paste("Tests with q < 0.05:", listed)
}

print.spotwise_results <- function(x, ...) {
  lines <- c(
    if (!is.null(x[["fractions"]])) describe_size(x),
    if (!is.null(x[["design"]])) c(paste("Design:", x$design), describe_tests(x$tests)),
    paste("Parts:", toString(setdiff(names(x), c("views", "run"))))
  )
  cat(strwrap(lines, exdent = 2), sep = "\n")
  invisible(x)
}
