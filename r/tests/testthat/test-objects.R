test_that("a sparse matrix gets fractions near the truth, under the types' own names", {
  expect_identical(dimnames(fractions(plain)), list(colnames(spots), types))
  expect_lt(mean(abs(fractions(plain) - t(truth))), 0.05)
  expect_true(all(plain$lower <= plain$fractions & plain$fractions <= plain$upper))
})

test_that("dense counts, and labels and positions in another order, give the same", {
  named <- rev(stats::setNames(factor(labels), colnames(cells)))
  again <- quick(deconvolve, as.matrix(spots), as.matrix(cells), named, positions = places[400:1, ])
  expect_identical(fractions(again), fractions(plain))
})

test_that("a Seurat object gains a column for each type, which follows its spots", {
  skip_if_not_installed("SeuratObject")
  reference <- SeuratObject::CreateSeuratObject(cells)
  reference$kind <- labels
  tissue <- SeuratObject::CreateSeuratObject(spots, assay = "Spatial")
  centroids <- SeuratObject::CreateCentroids(cbind(places, cell = rownames(places))[400:1, ])
  tissue[["slide"]] <- SeuratObject::CreateFOV(list(centroids = centroids), type = "centroids", assay = "Spatial")
  tissue <- quick(deconvolve, tissue, reference, "kind")
  expect_identical(fractions(tissue), fractions(plain))
  expect_identical(tissue[[]][["spotwise_L2/3 IT"]], unname(fractions(plain)[, 2]))
  expect_identical(fractions(tissue[, 11:30]), fractions(plain)[11:30, ])
})

test_that("Bioconductor's objects gain a reduced dimension", {
  skip_if_not_installed("SingleCellExperiment")
  make <- SingleCellExperiment::SingleCellExperiment
  reference <- make(list(counts = cells), colData = data.frame(cell_type = labels))
  tissue <- make(list(logcounts = log1p(spots), counts = spots), reducedDims = list(spatial = as.matrix(places)))
  expect_identical(fractions(quick(deconvolve, tissue, reference)[, 5:9]), fractions(plain)[5:9, ])

  as_spatial_experiment <- make(list(counts = spots))
  SingleCellExperiment::int_colData(as_spatial_experiment)$spatialCoords <- as.matrix(places)
  expect_identical(fractions(quick(deconvolve, as_spatial_experiment, reference)), fractions(plain))
})

test_that("a model lasts through saveRDS and through its file", {
  file <- tempfile()
  saveRDS(plain$model, file)
  save_model(readRDS(file), file)
  again <- deconvolve(spots, load_model(file), positions = places, verbose = FALSE)
  expect_identical(fractions(again), fractions(plain))
})

test_that("bad input is an error that names R's arguments, and doubts are warnings", {
  refused <- function(code, text) expect_error(code, text, class = "spotwise_input_error")
  refused(quick(deconvolve, spots, cells, labels), "in `positions`, or learn with `spatial_neighbours = 0`")
  refused(quick(deconvolve, log1p(spots), cells, labels, positions = places), "looks log-normalised")
  refused(quick(deconvolve, spots, cells, labels[-1], positions = places), "149 labels for 150 cells")
  refused(quick(deconvolve, spots, cells, labels, positions = places, sede = 1), "no option `sede`")
  expect_warning(quick(deconvolve, spots, cells, labels, positions = places, exclude_genes = "x"), "^`exclude_genes`")
  spots[, 3] <- 0
  expect_warning(found <- quick(deconvolve, spots, cells, labels, positions = places), "1 spots have no counts")
  expect_identical(unname(which(is.na(fractions(found)[, 1]))), 3L)
})

test_that("what only looks like a name, a slice or raw counts is not taken for one", {
  skip_if_not_installed("SeuratObject")
  colnames(spots) <- paste(places$y, places$x, sep = "_")
  tissue <- SeuratObject::CreateSeuratObject(spots, assay = "Xenium")
  tissue[["SCT"]] <- SeuratObject::CreateAssayObject(round(spots / 3))
  SeuratObject::DefaultAssay(tissue) <- "SCT"
  found <- quick(deconvolve, tissue, cells, labels, positions = unname(as.matrix(places)))
  expect_identical(unname(fractions(found)), unname(fractions(plain)))
  colnames(spots) <- 1:400
  sorted <- expand.grid(x = 1:20, y = 1:20)[400:1, ]
  expect_error(quick(deconvolve, spots, cells, labels, positions = sorted), "row numbers")
})

test_that("a call and its results are summed up in a few lines", {
  said <- capture_messages(deconvolve(spots, plain$model, positions = places, threads = 2))
  expect_match(said[!grepl(" took ", said)], "^spotwise: 400 spots by 3 cell types. Reference fit: good")
  expect_lt(length(capture.output(plain)), 8)
})

test_that("positions that only columns have are kept for the maps", {
  skip_if_not_installed("SeuratObject")
  tissue <- quick(deconvolve, SeuratObject::CreateSeuratObject(spots, meta.data = places), cells, labels)
  expect_identical(results(tissue)$positions, plain$positions)
})

test_that("it works in a forked child", {
  child <- parallel::mcparallel(fractions(quick(deconvolve, spots, cells, labels, positions = places)))
  expect_identical(parallel::mccollect(child, wait = FALSE, timeout = 120)[[1]], fractions(plain))
})

test_that("the report names the types", {
  page <- readLines(report(plain, tempfile()), encoding = "UTF-8")
  expect_true(any(grepl(types[3], page, fixed = TRUE)))
})

test_that("genes go by any column of names, and never by their rows' numbers", {
  skip_if_not_installed("SeuratObject")
  numbered <- spots[90:1, ]
  rownames(numbered) <- 1:90
  tissue <- SeuratObject::CreateSeuratObject(numbered)
  expect_error(quick(deconvolve, tissue, cells, labels, positions = places), "only row numbers")
  tissue[["RNA"]][["whatever"]] <- stats::setNames(rev(genes), 1:90)
  expect_identical(fractions(quick(deconvolve, tissue, cells, labels, positions = places)), fractions(plain))
})
