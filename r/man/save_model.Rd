\name{save_model}
\alias{save_model}
\alias{load_model}
\title{Models as files}
\description{The file is the command's \file{model.h5ad}, which Python reads too.}
\usage{
save_model(model, file)
load_model(file)
}
\arguments{
\item{model}{From \code{\link{results}}.}
\item{file}{Its path.}
}
\value{\code{load_model} returns a model, which \code{\link{deconvolve}} takes in place of a reference.}
