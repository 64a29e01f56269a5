# Results follow their spots.

of_spots <- c("fractions", "lower", "upper", "rna", "positions", "counts", "misfit", "niche")
expect_rows <- function(found, expected, rows, at = seq_along(rows)) {
  take <- function(values, rows) unname(if (is.matrix(values)) values[rows, colnames(values)] else values[rows])
  for (part in of_spots) expect_identical(take(found[[part]], at), take(expected[[part]], rows), label = part)
}
as_seurat <- function(counts, ...) {
  quick(deconvolve, SeuratObject::CreateSeuratObject(counts), cells, ..., positions = unname(as.matrix(places)))
}
page_of <- function(object) paste(readLines(report(object, tempfile()), encoding = "UTF-8"), collapse = "")

test_that("through subset() and new names, a Seurat object keeps all of them", {
  skip_if_not_installed("SeuratObject")
  part <- SeuratObject::RenameCells(subset(as_seurat(spots, labels), cells = colnames(spots)[41:300]), "new")
  expect_rows(results(part), plain, 41:300)
  expect_identical(rownames(results(part)$lower), colnames(part))
  expect_identical(results(part)$model, plain$model)
  expect_false(identical(page_of(part), page_of(plain)))
})

test_that("through merge(), each spot keeps its own, and two runs' slices and niches stay apart", {
  skip_if_not_installed("SeuratObject")
  whole <- as_seurat(spots, labels)
  expect_rows(results(merge(whole[, 201:400], whole[, 1:200])), plain, c(201:400, 1:200))

  # Seurat 5 gives the columns of L2/3 IT, L2|3 IT and L2%3 IT one name.
  other <- as_seurat(draw(truth, "other"), c("L2|3 IT", "L2%3 IT", types[3])[match(labels, types)], mode = "cells")
  merged <- merge(whole, list(other, SeuratObject::CreateSeuratObject(draw(truth, "bare"))))
  found <- results(merged)
  expect_identical(found$upper[1:400, types], plain$upper)
  expect_identical(fractions(merged)[401:800, colnames(fractions(other))], fractions(other))
  expect_identical(found$labels$first_type[401:800], results(other)$labels$first_type)
  expect_true(all(is.na(found$fractions[401:800, "B_cell"]), is.na(found$fractions[801:1200, ])))
  expect_identical(unique(found$slice), c("tissue (run 1)", "tissue (run 2)", NA))
  expect_length(intersect(found$niche[1:400], found$niche[401:800]), 0)
  expect_null(found$model)
  expect_match(page_of(merged), "tissue (run 2)", fixed = TRUE)
  expect_identical(results(merged[, 1:400])$slice, plain$slice)
  again <- deconvolve(merged[, 1:400], plain$model, positions = places, verbose = FALSE)
  expect_identical(fractions(again), fractions(plain))
})

test_that("another key's columns and the user's own are neither read nor removed", {
  skip_if_not_installed("SeuratObject")
  tissue <- as_seurat(spots, replace(labels, labels == "B_cell", "plasma"), cells_per_spot = 3)
  tissue$spotwise_note <- 1
  for (key in c("spotwise_2", "spotwise")) {
    tissue <- quick(deconvolve, tissue, cells, labels, positions = places, key_added = key)
  }
  expect_identical(fractions(tissue), plain$fractions)
  expect_identical(fractions(tissue, "spotwise_2"), plain$fractions)
  expect_identical(grep("note|plasma|cells", names(tissue[[]]), value = TRUE), "spotwise_note")
  tissue <- deconvolve(tissue, plain$model, positions = places, key_added = "my run", verbose = FALSE)
  expect_rows(results(merge(tissue[, 1:9], tissue[, 10:20]), "my run"), plain, 1:20)
  tissue$spotwise_B_cell <- NULL
  expect_identical(fractions(tissue), plain$fractions[, -1])
})

test_that("Bioconductor's objects keep them through [ and cbind()", {
  skip_if_not_installed("SingleCellExperiment")
  run <- function(counts, kinds = labels) {
    tissue <- SingleCellExperiment::SingleCellExperiment(list(counts = counts))
    quick(deconvolve, tissue, cells, kinds, positions = unname(as.matrix(places)))
  }
  tissue <- run(spots)
  joined <- results(SingleCellExperiment::cbind(tissue[, 400:301], tissue[, 1:50]))
  expect_rows(joined, plain, c(400:301, 1:50))
  expect_identical(joined$model, plain$model)
  other <- run(draw(truth, "other"), replace(labels, labels == "B_cell", "plasma"))
  both <- SingleCellExperiment::cbind(tissue, other)
  expect_null(results(both)$reference_fit)
  expect_identical(fractions(both)[401:800, colnames(fractions(other))], fractions(other))
  expect_identical(results(both[, 401:800]), results(other))
})

test_that("an object that 0.2.0 filled opens whole, and follows a subset", {
  skip_if_not_installed("SeuratObject")
  tissue <- SeuratObject::CreateSeuratObject(spots)
  tissue@meta.data[paste0("spotwise_", types)] <- as.data.frame(plain$fractions)
  tissue@misc$spotwise <- structure(plain[setdiff(names(plain), c("run", "cell_types"))], class = class(plain))
  expect_mapequal(unclass(results(tissue)), unclass(tissue@misc$spotwise))
  expect_rows(results(tissue[, 11:30]), plain, 11:30)
  expect_identical(page_of(tissue), page_of(plain))
})
