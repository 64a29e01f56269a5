# Results in a Seurat object's columns, which are all that its merge() keeps.

# Seurat 5's merge() puts their names through make.names().
held_names <- function(names, meta) {
  merged <- make.names(names, unique = TRUE)
  if (any(names[names != merged] %in% names(meta))) names else merged
}

read_column <- function(meta, name) meta[[held_names(name, meta)]]

# Each spot's list, and for each list the columns that hold a table, under their types.
find_table <- function(meta, id, key) {
  lists <- as.character(if (id == "positions") rep("x|y|z", nrow(meta)) else read_column(meta, list_name(id, key)))
  distinct <- setdiff(lists, NA)
  columns <- lapply(distinct, function(text) {
    own <- split_names(text)
    columns <- structure(held_names(paste0(stored_name(id, key), "_", own), meta), names = own)
    columns[columns %in% names(meta)]
  })
  list(lists = match(lists, distinct), columns = columns)
}

read_columns <- function(meta, columns) {
  values <- as.double(unlist(meta[columns], use.names = FALSE))
  matrix(values, nrow(meta), dimnames = list(rownames(meta), names(columns)))
}

read_table <- function(meta, id, key) {
  found <- find_table(meta, id, key)
  if (length(unlist(found$columns)) > 0) join_tables(found$lists, function(n) read_columns(meta, found$columns[[n]]))
}

as_columns <- function(values, id, key) {
  if (!is.matrix(values)) {
    return(structure(list(values), names = stored_name(id, key)))
  }
  bare <- unname(values)
  columns <- lapply(seq_len(ncol(bare)), function(column) bare[, column])
  names(columns) <- paste0(stored_name(id, key), "_", colnames(values))
  columns
}

write_seurat <- function(object, spots, record, key) {
  meta <- methods::slot(object, "meta.data")
  parts <- spot_parts()
  earlier <- c(
    unlist(lapply(parts$id[parts$is_table], function(id) find_table(meta, id, key)$columns)),
    lapply(c(lapply(parts$id[!parts$is_table], stored_name, key), lapply(parts$id, list_name, key)), held_names, meta),
    sprintf("%s_%s", key, colnames(methods::slot(object, "misc")[[key]][["fractions"]])) # as 0.2.0 named them
  )
  columns <- do.call(c, unname(Map(as_columns, spots, names(spots), key)))
  columns <- c(columns, list_types(spots, key))
  meta[intersect(names(meta), unlist(earlier))] <- NULL
  meta[names(columns)] <- columns
  methods::slot(object, "meta.data") <- meta # nolint: object_name_linter.
  methods::slot(object, "misc")[[key]] <- record
  object
}
