# Transcripts or spots, added up in squares.

as_transcripts <- function(frame) {
  frame <- as.list(frame)
  # arrow reads the bytes of early Xenium's names as a list.
  if (is.list(frame[["feature_name"]])) frame$feature_name <- vapply(frame$feature_name, rawToChar, "")
  read_numbers <- function(column, first, count) {
    if (!is.numeric(frame[[column]])) refuse("tissue: the column '", column, "' should hold numbers")
    as.double(frame[[column]][first + seq_len(count)])
  }
  list(table = as_table("tissue", frame), rows = as.double(max(0, lengths(frame[1]))), read_numbers = read_numbers)
}

lists_transcripts <- function(tissue) is.data.frame(tissue) || (is.character(tissue) && length(tissue) == 1)

# Each slice is an image. Those have no heights, so positions that do are columns.
as_seurat <- function(squares, assay) {
  seurat <- asNamespace("SeuratObject")
  object <- seurat$CreateSeuratObject(squares$counts, assay = assay, names.delim = " ")
  for (name in names(squares$obs)) object[[name]] <- squares$obs[[name]]
  if (length(squares$var) > 0) object[[assay]] <- seurat$AddMetaData(object[[assay]], squares$var)
  methods::slot(object, "misc")$spotwise_pool <- squares[c("bin_size", "choices")]
  places <- as.data.frame(squares$positions)
  if (ncol(places) == 3) {
    return(seurat$AddMetaData(object, places))
  }
  places$cell <- rownames(places)
  slices <- split(places, if (is.null(squares$obs[["slice"]])) 1 else squares$obs$slice)
  for (n in seq_along(slices)) {
    centroids <- list(centroids = seurat$CreateCentroids(slices[[n]]))
    name <- paste0("squares", n)
    object[[name]] <- seurat$CreateFOV(centroids, type = "centroids", assay = assay, key = paste0(name, "_"))
  }
  object
}

as_experiment <- function(squares) {
  SingleCellExperiment::SingleCellExperiment(
    list(counts = squares$counts),
    colData = squares$obs, rowData = squares$var, reducedDims = list(spatial = squares$positions),
    metadata = list(spotwise_pool = squares[c("bin_size", "choices")])
  )
}

# `parts` has the columns and the genes of what was pooled, if it had any.
as_squares <- function(found, parts, bin_size) {
  genes <- if (length(found$genes) > 0) found$genes[[1]] else rownames(parts$counts)
  names <- list(genes, found$names)
  obs <- lapply(as.list(parts[["obs"]])[found$columns], function(column) column[found$input_rows + 1])
  if (length(found$slices) > 0) obs$slice <- found$slices
  obs <- list2DF(obs, length(found$names))
  rownames(obs) <- found$names
  positions <- name_axes(found$positions, found$names)
  var <- if (length(found$genes) > 1) data.frame(gene_ids = found$genes[[2]]) else parts[["var"]]
  squares <- list(counts = as_sparse(found$counts, names), positions = positions, obs = obs, var = var)
  structure(c(squares, list(bin_size = bin_size, choices = found$choices)), class = "spotwise_squares")
}

pool <- function(tissue, bin_size, slice_key = NULL, sample_key = NULL, positions = NULL, assay = NULL, threads = NULL,
                 verbose = TRUE) {
  if (!is.numeric(bin_size) || length(bin_size) != 1) refuse("bin_size must be one number")
  if (lists_transcripts(tissue)) {
    if (!is.null(positions)) refuse("tissue lists transcripts, so it has no use for positions")
    parts <- list(obs = if (is.data.frame(tissue)) tissue)
    input <- if (is.data.frame(tissue)) list(frame = as_transcripts(tissue)) else list(file = path.expand(tissue))
  } else {
    parts <- parts_of(tissue, "tissue", assay)
    input <- list(object = as_source(tissue, "tissue", assay, positions, parts))
  }
  call <- describe_call(
    list(), threads, verbose,
    input = input, bin_size = bin_size, slice_key = as_text(c(slice_key, "")[1]),
    sample_key = as_text(c(sample_key, "")[1])
  )
  squares <- as_squares(checked(.Call(core_pool, call)), parts, bin_size)
  if (verbose) message(paste(squares$choices, collapse = "\n"))
  if (is_seurat(tissue)) {
    return(as_seurat(squares, if (is.null(assay)) seurat_raw_assay(tissue) else assay))
  }
  if (is_experiment(tissue)) as_experiment(squares) else squares
}

# One object of a job and its source, once any bin_size has been heeded.
prepare_object <- function(tissue, name, positions, bin_size, slice_key, sample_key, assay, threads, verbose) {
  if (!is.null(bin_size)) {
    if (!is.null(sample_key)) { # the job says whether it can do without
      table <- if (lists_transcripts(tissue)) tissue else parts_of(tissue, name, assay)[["obs"]]
      sample_key <- intersect(sample_key, colnames(table))
    }
    tissue <- pool(tissue, bin_size, slice_key, sample_key, positions, assay, threads, verbose)
    positions <- assay <- NULL
  }
  list(object = tissue, source = as_source(tissue, name, assay, positions))
}

print.spotwise_squares <- function(x, ...) {
  cat(sprintf("%d squares of side %g, by %d genes\n", ncol(x$counts), x$bin_size, nrow(x$counts)))
  cat("Parts: ", toString(names(x)), "\n", sep = "")
  invisible(x)
}
