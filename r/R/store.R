# Puts results into objects, and finds them there. What belongs to a spot goes where subset() and merge() keep it in
# step: in Seurat's columns, or in Bioconductor's columns and reduced dimensions. The rest is the run's record.

is_seurat <- function(object) methods::is(object, "Seurat")
is_experiment <- function(object) methods::is(object, "SingleCellExperiment")
is_several <- function(tissue) is.list(tissue) && !is.object(tissue)
count_spots <- function(object) if (inherits(object, "spotwise_results")) length(object$names) else ncol(object)

# In an object. The columns of a table have "_" and a type after this.
stored_name <- function(id, key) if (id == "fractions") key else paste0(key, ".", sub("^labels[.]", "", id))

write_experiment <- function(object, spots, record, key) {
  parts <- spot_parts()
  tables <- as.list(SingleCellExperiment::reducedDims(object))
  for (id in parts$id[parts$is_table]) tables[[stored_name(id, key)]] <- spots[[id]]
  SingleCellExperiment::reducedDims(object) <- tables
  columns <- SummarizedExperiment::colData(object)
  for (id in parts$id[!parts$is_table]) columns[[stored_name(id, key)]] <- spots[[id]]
  lists <- list_types(spots, key)
  for (name in unique(vapply(parts$id, list_name, "", key))) columns[[name]] <- lists[[name]]
  SummarizedExperiment::colData(object) <- columns
  kept <- S4Vectors::metadata(object)
  if (!is.null(names(kept))) kept <- kept[names(kept) != key] # cbind() leaves one of each object
  S4Vectors::metadata(object) <- c(kept, structure(list(record), names = key))
  object
}

# Each object gets its run of the rows.
store <- function(objects, sources, found, key) {
  spots <- take_spots(found)
  record <- take_record(found[names(found) != "found_positions"])
  ends <- cumsum(vapply(sources, function(source) length(source$names), 0))
  Map(function(object, source, found_positions, end) {
    own <- if (length(sources) == 1) spots else take_rows(spots, seq_along(source$names) + end - length(source$names))
    own$positions <- name_axes(if (is.null(source$positions)) found_positions else source$positions)
    own <- name_rows(own, colnames(source$counts))
    own$run <- rep(record$run, length(source$names))
    if (is_seurat(object)) {
      write_seurat(object, own, record, key)
    } else if (is_experiment(object)) {
      write_experiment(object, own, record, key)
    } else {
      as_results(own, record, source$names)
    }
  }, objects, sources, found$found_positions, ends)
}

read_dimension <- function(object, id, key) {
  table <- SingleCellExperiment::reducedDim(object, stored_name(id, key))
  lists <- if (id != "positions") object[[list_name(id, key)]]
  types <- lapply(unique(lists), split_names)
  if (length(types) == 0 || any(lengths(types) != ncol(table))) {
    return(table)
  }
  join_tables(match(lists, unique(lists)), function(n) `colnames<-`(table, types[[n]]))
}

read_part <- function(object, id, is_table, key) {
  name <- stored_name(id, key)
  if (is_seurat(object)) {
    meta <- methods::slot(object, "meta.data")
    if (is_table) read_table(meta, id, key) else read_column(meta, name)
  } else if (!is_table) {
    object[[name]]
  } else if (name %in% SingleCellExperiment::reducedDimNames(object)) {
    read_dimension(object, id, key)
  }
}

# 0.2.0 kept only the fractions and the labels with the spots, and whole tables in the record.
read_older <- function(object, records, key) {
  record <- records[[1]]
  rows <- match(colnames(object), record$names)
  if (all(is.na(rows)) && ncol(object) == length(record$names)) rows <- seq_len(ncol(object)) # they were renamed
  is_one_run <- length(unique(records)) == 1 # after cbind(), two runs' barcodes may be the same
  spots <- name_rows(take_rows(if (is_one_run) take_spots(record), rows), colnames(object))
  types <- colnames(record$fractions)
  spots$fractions <- if (is_experiment(object)) {
    SingleCellExperiment::reducedDim(object, key)
  } else {
    read_columns(methods::slot(object, "meta.data"), structure(paste0(key, "_", types), names = types))
  }
  list(spots = spots, records = if (is_one_run) list(take_record(record)))
}

refuse_without_results <- function(key) refuse("there are no results under '", key, "'; run deconvolve() first")

# The spots' parts, and the records of the runs that they may be from.
read_object <- function(object, key, wanted) {
  if (inherits(object, "spotwise_results")) {
    spots <- take_spots(object)
    return(list(spots = spots, records = list(take_record(object)), names = object[["names"]]))
  }
  if (!is_seurat(object) && !is_experiment(object)) refuse_without_results(key)
  held <- if (is_seurat(object)) methods::slot(object, "misc") else S4Vectors::metadata(object)
  records <- unname(held[names(held) == key])
  if (length(records) > 0 && !is.null(records[[1]][["fractions"]])) {
    found <- read_older(object, records, key)
  } else {
    parts <- spot_parts()
    parts <- parts[is.null(wanted) | parts$id %in% wanted, ]
    spots <- Map(read_part, list(object), parts$id, parts$is_table, key)
    found <- list(spots = Filter(Negate(is.null), structure(spots, names = parts$id)), records = records)
  }
  if (is.null(found$spots[["fractions"]])) refuse_without_results(key)
  c(found, list(names = as_text(if (is.null(colnames(object))) seq_len(ncol(object)) else colnames(object))))
}

read_objects <- function(object, key, wanted = NULL) {
  if (is_several(object) && length(object) == 0) refuse("the list has no objects")
  each <- lapply(if (is_several(object)) unname(object) else list(object), read_object, key, wanted)
  part <- function(name) lapply(each, `[[`, name)
  list(spots = bind_spots(part("spots")), records = do.call(c, part("records")), names = unlist(part("names")))
}
