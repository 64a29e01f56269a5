\name{deconvolve}
\alias{deconvolve}
\alias{atlas}
\title{Cell types in each spot, and their changes in a study}
\description{
\code{deconvolve} estimates each spot's fractions of cell types. \code{atlas} does that too, and then finds which genes
change between conditions, in which type.
}
\usage{
deconvolve(tissue, reference = NULL, cell_type_key = "cell_type", ...,
           profiles = NULL, markers = NULL, types = NULL,
           bin_size = NULL, positions = NULL, assay = NULL, reference_assay = NULL,
           key_added = "spotwise", threads = NULL, verbose = TRUE)
atlas(tissue, reference = NULL, cell_type_key = "cell_type", ..., profiles = NULL,
      sample_key = NULL, condition_key = "condition", replicate_key = NULL,
      covariates = NULL, bin_size = NULL, positions = NULL, assay = NULL,
      reference_assay = NULL, key_added = "spotwise", threads = NULL, verbose = TRUE)
}
\arguments{
\item{tissue}{Raw counts of genes by spots: a Seurat, SpatialExperiment or SingleCellExperiment object, a matrix, or
  what \code{\link{pool}} gives; or a list of them, one for each slice or sample. With \code{bin_size}, also a data frame of transcripts, or its path.}
\item{reference}{Raw counts of single cells, in any of those forms; or a model from an earlier call.}
\item{cell_type_key}{The reference's column of cell types, or a vector with each cell's type.}
\item{...}{Any setting of the command, such as \code{seed = 1}, \code{slice_key = "section"}, \code{mode = "cells"},
  \code{cells_per_spot = 5}, \code{baseline = "control"}, \code{contrast = "age"} or \code{region_key = "layer"}.
  \code{type_groups} is a vector of groups, named by the types.}
\item{profiles}{In place of single cells, each type's mean counts, CPM or TPM: a matrix or data frame of genes by
  types, or its path.}
\item{markers}{Or each type's genes: a named list, a data frame of \code{cell_type} and \code{gene}, or the path of
  that or of a GMT file.}
\item{types}{Or only the number of types to find. With this and with \code{markers}, there are no intervals and no
  verdict.}
\item{bin_size}{The side of the squares that \code{\link{pool}} first adds the tissue up in. They take its place in
  what is returned.}
\item{positions}{A matrix or data frame of each spot's x, y and perhaps z. Named rows are matched by name. By default
  they come from Seurat's images, from \code{spatialCoords}, from the reduced dimension \code{"spatial"}, or from columns
  such as \code{x} and \code{y}. A list of objects needs a list of them.}
\item{assay, reference_assay}{The assay of raw counts. By default, Bioconductor's \code{"counts"}, or Seurat's default
  assay; in place of \code{"SCT"} and \code{"integrated"}, the one that they were made from.}
\item{key_added}{What the results are named after.}
\item{threads}{By default, one for each core. The result is the same on any number.}
\item{verbose}{Whether to sum the call up in a line, and to name any stage that takes long.}
\item{sample_key, condition_key}{The columns that give each spot's sample and condition. By default the first is
  \code{"sample"} for one object, and each object of a list is a sample. If the condition is a factor, each contrast is
  a later level less an earlier one.}
\item{replicate_key}{The column that gives its donor; by default one of the usual names, such as \code{"donor"} or
  \code{"patient"}. Two samples of one donor that count as two give false calls. \code{"sample"} says that all are independent.}
\item{covariates}{Columns to adjust for, such as \code{c("batch", "age")}. Each has one value in a sample.}
}
\value{
\code{tissue} with the fractions added: in a Seurat object as a column \code{spotwise_TYPE} for each type, and in a
Bioconductor one as the reduced dimension \code{"spotwise"}. \code{\link{fractions}} and \code{\link{results}} take them
out. Niches and cells' labels become columns too, such as \code{spotwise.niche} and \code{spotwise.first_type}.
A list gives a list. For a matrix or transcripts, it is those results themselves. Bad input is an error of class \code{spotwise_input_error}.
}
\examples{
genes <- paste0("gene", 1:60)
profiles <- cbind(a = rep(c(8, 1), 30), b = rep(c(1, 8), 30))
labels <- rep(c("a", "b"), 40)
cells <- matrix(rpois(60 * 80, profiles[, labels]), 60, dimnames = list(genes, NULL))
places <- expand.grid(x = 1:15, y = 1:15)
truth <- rbind(places$x / 15, 1 - places$x / 15)
spots <- matrix(rpois(60 * 225, profiles \%*\% truth), 60, dimnames = list(genes, NULL))

found <- deconvolve(spots, cells, labels, positions = places, threads = 1, verbose = FALSE)
head(fractions(found))
}
