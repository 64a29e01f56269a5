\name{plots}
\alias{plot_fractions}
\alias{plot_pies}
\alias{plot_labels}
\alias{plot_niches}
\alias{plot_composition}
\alias{plot_volcano}
\title{Figures}
\description{
Each returns a ggplot, and so needs \pkg{ggplot2}. In the maps, y points down, as in the tissue's image.
\describe{
\item{\code{plot_fractions}}{A map of each type's fraction.}
\item{\code{plot_pies}}{Each spot as a pie. Past 5,000 spots, each pie is the mean of a square of them.}
\item{\code{plot_labels}}{Each cell's label or, without labels, each spot's largest fraction.}
\item{\code{plot_niches}}{Each spot's niche.}
\item{\code{plot_composition}}{A bar for each sample, of its spots' mean fractions.}
\item{\code{plot_volcano}}{Each gene's change against its p-value, in a panel for each type.}
}
}
\usage{
plot_fractions(object, types = NULL, slice = NULL, key = "spotwise", image = TRUE,
               alpha = 1, relative = FALSE, columns = NULL)
plot_pies(object, types = NULL, slice = NULL, key = "spotwise", image = TRUE,
          palette = NULL)
plot_labels(object, types = NULL, slice = NULL, key = "spotwise", image = TRUE,
            alpha = 1, palette = NULL)
plot_niches(object, slice = NULL, key = "spotwise", image = TRUE, alpha = 1,
            palette = NULL)
plot_composition(object, by = NULL, types = NULL, key = "spotwise", palette = NULL)
plot_volcano(object, types = NULL, contrast = NULL, q = 0.05, genes = 8,
             key = "spotwise", columns = NULL)
}
\arguments{
\item{object}{What \code{\link{deconvolve}} or \code{\link{atlas}} returned. The volcano also takes what
  \code{\link{dsection}} returned, or a table of tests.}
\item{types}{Those to draw. By default all get a panel, and the 20 commonest get a colour; the others are grey.}
\item{slice}{The slice to draw; by default, the first.}
\item{key}{The call's \code{key_added}.}
\item{image, alpha}{Whether to draw over the slice's image, if a Seurat or SpatialExperiment object has one, and how
  opaque the spots are.}
\item{relative}{Whether each type's colours end at its own highest fraction, which brings out the rare ones.}
\item{columns}{Panels in a row.}
\item{palette}{Colours, named by the types or niches, in place of the usual ones.}
\item{by}{A column whose values get a bar each, such as \code{"condition"} or \code{"spotwise.niche"}, or a vector with
  each spot's group. By default each object of a list gets one, or else each \code{"sample"}, or else each slice.}
\item{contrast}{The one to draw; by default, the first.}
\item{q, genes}{Genes under this false discovery rate are coloured, and at most so many of them are named in a panel.}
}
\value{A ggplot.}
