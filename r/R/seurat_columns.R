# Results in a Seurat object's columns, which are all that its merge() keeps. Seurat 5's also puts their names through
# make.names(), so one more column lists the types of each spot's run, and another any groups.

list_name <- function(id, key) paste0(key, if (startsWith(id, "groups.")) ".groups" else ".types")

join_names <- function(names) paste(gsub("|", "%7C", gsub("%", "%25", names, fixed = TRUE), fixed = TRUE), collapse = "|")

split_names <- function(text) {
  gsub("%25", "%", gsub("%7C", "|", strsplit(text, "|", fixed = TRUE)[[1]], fixed = TRUE), fixed = TRUE)
}

# Each spot's list, and for each list the columns that hold a table, under their types.
find_table <- function(meta, id, key) {
  lists <- if (id == "positions") rep("x|y|z", nrow(meta)) else as.character(meta[[list_name(id, key)]])
  distinct <- setdiff(lists, NA)
  columns <- lapply(distinct, function(text) {
    own <- split_names(text)
    columns <- paste0(stored_name(id, key), "_", own)
    columns <- structure(if (all(columns %in% names(meta))) columns else make.names(columns, TRUE), names = own)
    columns[columns %in% names(meta)]
  })
  list(lists = match(lists, distinct), columns = columns)
}

read_columns <- function(meta, columns) {
  matrix(unlist(meta[columns], use.names = FALSE), nrow(meta), dimnames = list(rownames(meta), names(columns)))
}

read_table <- function(meta, id, key) {
  found <- find_table(meta, id, key)
  types <- unique(names(unlist(found$columns)))
  if (length(types) == 0) {
    return(NULL)
  }
  if (isTRUE(all(found$lists == 1))) {
    return(read_columns(meta, found$columns[[1]]))
  }
  table <- matrix(NA_real_, nrow(meta), length(types), dimnames = list(rownames(meta), types))
  for (n in which(lengths(found$columns) > 0)) {
    rows <- which(found$lists == n)
    table[rows, names(found$columns[[n]])] <- read_columns(meta, found$columns[[n]])[rows, ]
  }
  table
}

as_columns <- function(values, id, key) {
  if (!is.matrix(values)) {
    return(structure(list(values), names = stored_name(id, key)))
  }
  bare <- unname(values)
  columns <- lapply(seq_len(ncol(bare)), function(column) bare[, column])
  names(columns) <- paste0(stored_name(id, key), "_", colnames(values))
  if (endsWith(id, "fractions")) columns[[list_name(id, key)]] <- rep(join_names(colnames(values)), nrow(values))
  columns
}

write_seurat <- function(object, spots, record, key) {
  meta <- methods::slot(object, "meta.data")
  parts <- spot_parts()
  earlier <- c(
    unlist(lapply(parts$id[parts$is_table], function(id) find_table(meta, id, key)$columns)),
    vapply(parts$id[!parts$is_table], stored_name, "", key), vapply(parts$id, list_name, "", key),
    sprintf("%s_%s", key, colnames(methods::slot(object, "misc")[[key]][["fractions"]])) # as 0.2.0 named them
  )
  columns <- do.call(c, unname(Map(as_columns, spots, names(spots), key)))
  meta[intersect(names(meta), earlier)] <- NULL
  meta[names(columns)] <- columns
  methods::slot(object, "meta.data") <- meta # nolint: object_name_linter.
  methods::slot(object, "misc")[[key]] <- record
  object
}
