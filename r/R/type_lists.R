# Joining two objects loses the names of the types: Seurat 5 rewrites them, and cbind() takes the first object's. So a
# column lists the types of each spot's run, and another any groups.

list_name <- function(id, key) paste0(key, if (startsWith(id, "groups.")) ".groups" else ".types")

swap <- function(text, from, to) gsub(from, to, text, fixed = TRUE)
join_names <- function(names) paste(swap(swap(names, "%", "%25"), "|", "%7C"), collapse = "|")
split_names <- function(text) swap(swap(strsplit(text, "|", fixed = TRUE)[[1]], "%7C", "|"), "%25", "%")

list_types <- function(spots, key) {
  tables <- spots[endsWith(names(spots), "fractions")]
  lists <- lapply(tables, function(table) rep(join_names(colnames(table)), nrow(table)))
  structure(lists, names = vapply(names(tables), list_name, "", key))
}

# `lists` numbers each spot's list, and read(n) gives a table of all spots in which those of list n are right.
join_tables <- function(lists, read) {
  first <- read(1)
  if (isTRUE(all(lists == 1))) {
    return(first)
  }
  rows <- split(seq_along(lists), lists)
  tables <- lapply(seq_along(rows), function(n) (if (n == 1) first else read(n))[rows[[n]], , drop = FALSE])
  types <- unique(unlist(lapply(tables, colnames)))
  joined <- matrix(NA_real_, length(lists), length(types), dimnames = list(rownames(first), types))
  for (n in seq_along(rows)) joined[rows[[n]], colnames(tables[[n]])] <- tables[[n]]
  joined
}
