# Tests treated against control in each cell type with C-SIDE (spacexr), on a study from make_study.py.
#
# usage: Rscript cside.R STUDY OUT.csv [UNFILTERED.csv]
#
# Each sample is deconvolved and gets one log expression per gene and type; a meta-regression on the condition then
# compares the samples. C-SIDE tests a gene only in the types where the reference has it at half its highest level or
# more. UNFILTERED.csv gets the same fits tested without that rule. q is C-SIDE's own: adjusted within each type.

suppressPackageStartupMessages(library(spacexr))

# The counts (genes by rows of obs) of an h5ad file with a CSR matrix, and its cell types and positions if it has any.
read_h5ad <- function(path) {
  file <- hdf5r::H5File$new(path, "r")
  on.exit(file$close_all())
  read <- function(name) file[[name]]$read()
  index <- function(frame) read(paste0(frame, "/", hdf5r::h5attr(file[[frame]], "_index")))
  stopifnot(hdf5r::h5attr(file[["X"]], "encoding-type") == "csr_matrix")
  labels <- list(index("var"), index("obs"))
  data <- list(counts = Matrix::sparseMatrix(
    i = read("X/indices"), p = read("X/indptr"), x = as.numeric(read("X/data")),
    dims = lengths(labels), dimnames = labels, index1 = FALSE
  ))
  if (file[["obs"]]$exists("cell_type")) {
    types <- read("obs/cell_type/categories")[read("obs/cell_type/codes") + 1]
    data$types <- setNames(factor(types), labels[[2]])
  }
  if (file[["obsm"]]$exists("spatial")) {
    xy <- read("obsm/spatial")
    data$xy <- data.frame(x = xy[1, ], y = xy[2, ], row.names = labels[[2]])
  }
  data
}

# Evaluates a step and prints the seconds it took.
timed <- function(step, value) {
  cat(sprintf("seconds, %s: %.1f\n", step, system.time(value)[["elapsed"]]))
  invisible(value)
}

deconvolve <- function(study, sheet) {
  cells <- read_h5ad(file.path(study, "reference.h5ad"))
  reference <- spacexr::Reference(cells$counts, cells$types)
  slices <- lapply(file.path(study, sheet$path), function(path) {
    slice <- read_h5ad(path)
    spacexr::SpatialRNA(slice$xy, slice$counts)
  })
  # The default asks for 25 cells of each type, and a study's reference may have 20.
  fits <- spacexr::create.RCTD.replicates(slices, reference, sheet$sample, max_cores = 1, CELL_MIN_INSTANCE = 1)
  spacexr::run.RCTD.replicates(fits, doublet_mode = "full")
}

# Every type is kept: the default refuses one whose weights sum to less than 125 in any sample.
# 0.8 is full mode's own weight threshold, which has to be spelled out because the default of NULL fails.
fit_expression <- function(fits) {
  spacexr::run.CSIDE.replicates(
    fits, fits@RCTD.reps[[1]]@cell_type_info$info[[2]],
    X.replicates = lapply(fits@RCTD.reps, spacexr::build.designmatrix.intercept),
    de_mode = "general", params_to_test = 1, doublet_mode = FALSE, cell_type_threshold = 0, weight_threshold = 0.8
  )
}

compare <- function(fits, sheet, ...) {
  design <- data.frame(treated = as.numeric(sheet$condition == "treated"))
  utils::capture.output(
    fits <- spacexr::CSIDE.population.inference(
      fits, meta = TRUE, meta.design.matrix = design, meta.test_var = "treated", ...
    )
  )
  results <- Filter(nrow, fits@population_de_results)
  do.call(rbind, Map(function(type, x) {
    data.frame(gene = rownames(x), cell_type = type, estimate = x$log_fc_est / log(2), p = x$p, q = x$q_val)
  }, names(results), results))
}

main <- function(args) {
  if (!length(args) %in% 2:3) stop("usage: Rscript cside.R STUDY OUT.csv [UNFILTERED.csv]", call. = FALSE)
  set.seed(0)
  sheet <- read.csv(file.path(args[1], "samples.csv"), colClasses = "character")
  stopifnot(setequal(sheet$condition, c("control", "treated")))
  timed("total", {
    fits <- timed("reading and RCTD", deconvolve(args[1], sheet))
    fits <- timed("C-SIDE", fit_expression(fits))
    write.csv(timed("meta-regression", compare(fits, sheet)), args[2], row.names = FALSE)
  })
  if (length(args) == 3) {
    write.csv(timed("unfiltered, not in the total", compare(fits, sheet, CT.PROP = 0)), args[3], row.names = FALSE)
  }
}

main(commandArgs(trailingOnly = TRUE))
