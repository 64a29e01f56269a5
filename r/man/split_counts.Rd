\name{split_counts}
\alias{split_counts}
\title{Each type's share of each spot's counts}
\description{Shares each count out among the cell types. The parts add up to the tissue's counts.}
\usage{
split_counts(tissue, model, ..., positions = NULL, assay = NULL,
             threads = NULL, verbose = TRUE)
}
\arguments{
\item{tissue, positions, assay, threads, verbose}{As for \code{\link{deconvolve}}.}
\item{model}{\code{results(tissue)$model}.}
\item{...}{The setting \code{slice_key}, if \code{deconvolve} had it.}
}
\value{A list with a sparse matrix of genes by spots for each type.}
