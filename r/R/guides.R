# What a job knows of the types where it has no single cells.

is_path <- function(table) is.character(table) && length(table) == 1 && is.null(names(table))

as_profiles <- function(table) {
  if (is_path(table)) {
    return(list(profiles_file = path.expand(table)))
  }
  if (is.null(dim(table))) refuse("profiles must be a matrix or data frame of genes by types, or its path")
  genes <- if (is.null(rownames(table))) seq_len(nrow(table)) else rownames(table)
  columns <- if (is.data.frame(table)) as.list(table) else asplit(as.matrix(table), 2)
  numeric <- vapply(columns, is.numeric, TRUE)
  if (is.null(names(columns))) refuse("profiles needs the types as its column names")
  list(
    genes = lapply(c(list(genes), unname(columns[!numeric])), as_text), types = as_text(names(columns)[numeric]),
    means = matrix(as.double(unlist(columns[numeric], use.names = FALSE)), nrow(table))
  )
}

as_markers <- function(table) {
  if (is_path(table)) {
    return(list(markers_file = path.expand(table)))
  }
  if (!is.data.frame(table) && !is.null(names(table))) {
    table <- list2DF(list(cell_type = rep(names(table), lengths(table)), gene = unlist(lapply(table, as_text))))
  }
  if (!all(c("cell_type", "gene") %in% names(table))) {
    refuse("markers must be a named list of each type's genes, or have the columns cell_type and gene")
  }
  list(marked_types = as_text(table$cell_type), marker_genes = as_text(table$gene))
}

as_number <- function(types) {
  if (!is.numeric(types) || length(types) != 1 || !isTRUE(types == round(types))) refuse("types must be a whole number")
  list(number = types)
}

# The reference, or the guide that takes its place.
choose_reference <- function(reference, profiles, markers = NULL, types = NULL) {
  given <- !vapply(list(reference, profiles, markers, types), is.null, TRUE)
  if (sum(given) != 1) {
    refuse(
      "give ", if (any(given)) "only ", "one of reference (labelled single cells, or a model), profiles (each type's ",
      "mean counts) and, to deconvolve, markers (each type's genes) or types (only their number)"
    )
  }
  if (given[1]) {
    return(reference)
  }
  structure(switch(which(given[-1]), as_profiles(profiles), as_markers(markers), as_number(types)),
            class = "spotwise_guide")
}
