\name{dsection}
\alias{dsection}
\title{Each cell type's expression in bulk samples}
\description{Estimates and tests what each cell type expresses under each condition, by DSection's model.}
\usage{
dsection(expression, proportions, conditions, ..., samples = NULL, threads = NULL, verbose = TRUE)
}
\arguments{
\item{expression}{A matrix of genes by samples, on a linear scale.}
\item{proportions}{A matrix of types by the same samples: what is known of their proportions beforehand.}
\item{conditions}{Each sample's condition. Here and in \code{proportions}, named samples are matched by name.
  A factor's levels order the contrasts.}
\item{...}{Any option of the command, such as \code{w0 = 20} or \code{unconstrained = TRUE}.}
\item{samples}{A data frame with a row for each sample, which names its donor in a column such as \code{replicate} or
  \code{patient}, and may hold \code{covariates}. Arrays of one donor that count as several give false calls.}
\item{threads, verbose}{As for \code{\link{deconvolve}}.}
}
\value{A list with the command's tables: \code{expression}, \code{proportions} and \code{tests}, and the \code{design}.}
