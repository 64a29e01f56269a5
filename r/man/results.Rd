\name{results}
\alias{results}
\alias{fractions}
\alias{report}
\title{What a run has found}
\description{
\code{fractions} gives a matrix of the object's spots by cell types. Each row sums to 1, or is \code{NA} for a spot
without counts. \code{results} gives all else, and \code{report} writes it as one HTML page of maps and checks.

All three follow the object's spots through \code{subset}, \code{merge}, \code{[} and \code{cbind}. A spot has \code{NA}
for a type that its run lacked, and the slices and niches of different runs are told apart by name. What is of a whole
run, such as its verdict, tests and model, stays as it was in a subset. It is left out after Seurat's \code{merge}, and
wherever the spots are of several runs.
}
\usage{
fractions(object, key = "spotwise")
results(object, key = "spotwise")
report(object, file, key = "spotwise")
}
\arguments{
\item{object}{What \code{\link{deconvolve}}, \code{\link{atlas}} or \code{\link{dsection}} returned.}
\item{key}{That call's \code{key_added}.}
\item{file}{The HTML file to write.}
}
\value{
\code{results} returns a list:
\item{fractions, lower, upper}{The fractions, and their 90\% intervals.}
\item{slice, counts, misfit}{Each spot's slice, its counts in the shared genes, and how badly it is fitted.}
\item{names, positions, run}{Its name, its x, y and perhaps z, and a mark of the run that it is from.}
\item{cell_types}{In the order of the reference's levels. If its labels are a factor, so are the labels and the
  tables' \code{cell_type}.}
\item{rna, cells}{Each type's share of the spot's counts and, with \code{cells_per_spot}, its cells.}
\item{labels}{For cells, their \code{class}, \code{first_type}, \code{second_type} and \code{probability}.}
\item{niche, niches, colocation}{Each spot's niche, the niches' mean fractions, and which types lie together.}
\item{groups}{With \code{type_groups}, their \code{fractions}, \code{lower} and \code{upper}.}
\item{reference_fit, doubts, warnings}{\code{"good"}, \code{"partial"} or \code{"poor"}, and what deserves a look.}
\item{agreement}{How well the reference predicts how the spots differ, from 0 to 1.}
\item{unseen_types, unexplained_genes}{Types that the tissue gives no sign of, and genes that no type explains.}
\item{unknown_types}{The marker genes of each type that was learned from the tissue, as the reference lacks it.}
\item{similar_types}{The group of each type that cannot be told from another, as \code{type_groups} takes them.}
\item{top_genes}{With \code{markers} or \code{types}, each type's best genes. The fit is then \code{"not judged"}.}
\item{model}{For more tissue of the same kind and platform.}
\item{design}{After \code{atlas}, what was taken as a replicate, and what was compared.}
\item{tests, abundance, expression, profiles, replicates, untested}{After \code{atlas}, the command's tables.}
}
