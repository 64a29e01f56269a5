# Seurat and Bioconductor objects, and plain matrices, as the library reads them.

as_table <- function(where, frame) {
  frame <- Filter(function(column) is.atomic(column) && is.null(dim(column)), as.list(frame))
  read <- function(column, first, count) as_codes(frame[[column]][first + seq_len(count)])
  holds_names <- function(column) !is.numeric(frame[[column]])
  list(where = where, columns = as_text(names(frame)), read = read, holds_names = holds_names, frame = frame)
}

# Of a column, in those of the sources where it is a factor.
levels_in <- function(sources, column) {
  levels <- unique(unlist(lapply(sources, function(source) levels(source$obs$frame[[column]]))))
  if (!is.null(levels)) as_text(levels)
}

# Seurat 5 may keep each sample's counts in a layer of its own, and some cells' in none.
seurat_counts <- function(object, assay) {
  stored <- object[[assay]]
  if (!methods::is(stored, "Assay5")) {
    return(methods::slot(stored, "counts"))
  }
  seurat <- asNamespace("SeuratObject")
  if (length(seurat$Layers(stored, search = "counts")) > 1) stored <- seurat$JoinLayers(stored, layers = "counts")
  seurat$LayerData(stored, layer = "counts")
}

# Seurat 5 had the pixels' rows as x, until it gained this slot.
has_rows_as_x <- function(image) {
  methods::is(image, "VisiumV2") && !identical(attr(image, "coords_x_orientation"), "horizontal")
}

# Each image is a slice. Visium's have the pixels' columns as x, which is how Space Ranger's folder is read.
seurat_places <- function(object) {
  places <- lapply(SeuratObject::Images(object), function(name) {
    image <- object[[name]]
    if (methods::is(image, "VisiumV1")) {
      found <- methods::slot(image, "coordinates")[c("imagecol", "imagerow")]
    } else {
      found <- SeuratObject::GetTissueCoordinates(image)
      if (has_rows_as_x(image)) found[1:2] <- found[2:1]
    }
    cell <- if (is.null(found[["cell"]])) rownames(found) else found[["cell"]]
    data.frame(x = as.numeric(found[[1]]), y = as.numeric(found[[2]]), cell = cell, image = rep(name, nrow(found)))
  })
  places <- do.call(rbind, places)
  places[match(colnames(object), places$cell), ]
}

# SCTransform's counts are corrected ones, and an integrated assay has none.
seurat_raw_assay <- function(object) {
  assays <- SeuratObject::Assays(object)
  is_raw <- function(name) !name %in% c("SCT", "integrated") && !inherits(object[[name]], "SCTAssay")
  raw <- Filter(is_raw, assays)
  usual <- intersect(c(SeuratObject::DefaultAssay(object), "Spatial", "RNA"), raw)
  if (length(usual) == 0 && length(raw) != 1) refuse("name the assay of raw counts; there are ", toString(assays))
  c(usual, raw)[1]
}

from_seurat <- function(object, assay) {
  if (is.null(assay)) assay <- seurat_raw_assay(object)
  parts <- list(counts = seurat_counts(object, assay), obs = object[[]], names = colnames(object))
  features <- object[[assay]][[]]
  parts$var <- features[match(rownames(parts$counts), rownames(features)), , drop = FALSE]
  images <- length(SeuratObject::Images(object))
  if (images > 0) {
    places <- seurat_places(object)
    parts$positions <- places[c("x", "y")]
    if (images > 1 && is.null(parts$obs[["slice"]])) parts$obs$slice <- places$image
  }
  parts
}

from_experiment <- function(object, assay) {
  assay <- if (is.null(assay)) "counts" else assay
  held <- SummarizedExperiment::assayNames(object)
  if (!assay %in% held) refuse("there is no assay '", assay, "', only '", paste(held, collapse = "', '"), "'")
  positions <- SingleCellExperiment::int_colData(object)[["spatialCoords"]] # SpatialExperiment keeps them there
  if (NCOL(positions) < 2 && "spatial" %in% SingleCellExperiment::reducedDimNames(object)) {
    positions <- SingleCellExperiment::reducedDim(object, "spatial")
  }
  list(
    counts = SummarizedExperiment::assay(object, assay),
    obs = SummarizedExperiment::colData(object),
    var = SummarizedExperiment::rowData(object),
    positions = if (NCOL(positions) >= 2) positions
  )
}

name_axes <- function(positions, spots = NULL) {
  if (!is.null(positions)) structure(positions, dimnames = list(spots, c("x", "y", "z")[seq_len(ncol(positions))]))
}

match_positions <- function(positions, spots) {
  named <- rownames(positions)
  if (!any(spots %in% named) || anyDuplicated(named) > 0) refuse("the positions' rows do not name the spots once")
  positions[match(spots, named), , drop = FALSE]
}

# Rows are matched by name if both sides have names.
align_positions <- function(positions, spots, count) {
  numbered <- is.integer(attr(positions, "row.names")) # as sorting or filtering a data frame leaves them
  positions <- as.matrix(positions)
  if (!is.numeric(positions) || !ncol(positions) %in% 2:3) refuse("positions must be numbers: x, y and perhaps z")
  named <- rownames(positions)
  if (all(!is.null(named), !is.null(spots), !identical(named, spots))) {
    if (!numbered) {
      positions <- match_positions(positions, spots)
    } else if (any(spots %in% named)) {
      refuse("the positions' row numbers may or may not be the spots' names; remove them, or make them text")
    }
  }
  if (nrow(positions) != count) refuse("there are ", nrow(positions), " positions for ", count, " spots")
  storage.mode(positions) <- "double"
  positions
}

parts_of <- function(object, name, assay) {
  if (is_seurat(object)) {
    from_seurat(object, assay)
  } else if (is_experiment(object)) {
    from_experiment(object, assay)
  } else if (is.matrix(object) || methods::is(object, "Matrix")) {
    list(counts = object)
  } else if (inherits(object, "spotwise_squares")) {
    unclass(object)
  } else if (name != "reference" && lists_transcripts(object)) {
    refuse(
      name, " is a data frame or a path. Counts must be an object or a matrix. Transcripts need a bin size: ",
      "call pool(), or give deconvolve() one, such as bin_size = 50"
    )
  } else {
    refuse(name, " must be a Seurat, SingleCellExperiment or SpatialExperiment object, or a matrix")
  }
}

# What an earlier call noted of each sample would pass for donors.
without_own_marks <- function(obs) {
  keys <- sub("[.]misfit$", "", grep("[.]misfit$", names(obs), value = TRUE))
  as.list(obs)[!names(obs) %in% outer(keys, c(".run", ".slice", ".types", ".groups"), paste0)]
}

as_source <- function(object, name, assay = NULL, positions = NULL, parts = parts_of(object, name, assay)) {
  counts <- parts[["counts"]]
  if (!is.null(parts[["names"]]) && !identical(colnames(counts), parts[["names"]])) {
    if (!setequal(colnames(counts), parts[["names"]])) refuse(name, " lacks the counts of some spots in that assay")
    counts <- counts[, parts[["names"]], drop = FALSE]
  }
  if (!methods::is(counts, "dgCMatrix")) {
    for (kind in c("CsparseMatrix", "generalMatrix", "dMatrix")) counts <- methods::as(counts, kind)
  }
  if (is.null(rownames(counts))) refuse(name, " needs the genes' names as its row names")
  spots <- colnames(counts)
  if (!is.null(positions)) {
    positions <- align_positions(positions, spots, ncol(counts))
  } else if (!is.null(parts[["positions"]])) {
    positions <- align_positions(unname(as.matrix(parts[["positions"]])), spots, ncol(counts))
  }
  list(
    name = name, counts = counts, genes = as_text(rownames(counts)), positions = positions,
    names = as_text(if (is.null(spots)) seq_len(ncol(counts)) else spots),
    obs = as_table(name, without_own_marks(parts[["obs"]])), var = as_table(name, parts[["var"]])
  )
}

# `cell_type_key` names a column, or is the labels themselves.
as_reference <- function(reference, cell_type_key, assay) {
  cells <- as_source(reference, "reference", assay)
  if (length(cell_type_key) == 1) {
    return(c(cells, key = as_text(cell_type_key)))
  }
  labels <- cell_type_key
  if (!is.null(names(labels)) && !identical(names(labels), cells$names) && !is.null(colnames(cells$counts))) {
    if (anyDuplicated(names(labels)) > 0) refuse("the labels' names repeat, and are not in the cells' order")
    labels <- labels[match(cells$names, names(labels))]
  }
  if (length(labels) != length(cells$names)) {
    refuse("there are ", length(labels), " labels for ", length(cells$names), " cells")
  }
  columns <- as.list(parts_of(reference, "reference", assay)[["obs"]]) # which may give the batches
  columns[["cell_type"]] <- labels
  cells$obs <- as_table("reference", columns)
  c(cells, key = "cell_type")
}
