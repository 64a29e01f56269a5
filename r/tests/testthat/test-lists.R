# Lists of objects, and factors.

skip_if_not_installed("SeuratObject")
conditions <- factor(rep(c("KO", "het", "WT"), each = 2), c("WT", "unused", "het", "KO"))
samples <- lapply(c(f = 1, e = 2, d = 3, c = 4, b = 5, a = 6), function(n) {
  counts <- draw(truth, paste0("s", n, "_"))
  if (n <= 2) counts["gene3", ] <- counts["gene3", ] + rpois(400, 30 * truth[1, ])
  columns <- data.frame(places, condition = conditions[n], sample = letters[7 - n], row.names = colnames(counts))
  columns$side <- factor(ifelse(places$y > 10, "top", "bottom"), c("top", "bottom"))
  SeuratObject::CreateSeuratObject(counts, meta.data = columns)
})
study <- function(tissue, ...) suppressWarnings(atlas(tissue, ..., tiles = 10, threads = 2, verbose = FALSE))

test_that("a list of samples gives what one object of them gives", {
  each <- study(samples, plain$model, baseline = "WT")
  whole <- merge(samples[[1]], unname(samples[-1]))
  whole$condition <- rep(conditions, each = 400) # merge() makes text of it
  whole <- study(whole, plain$model, baseline = "WT")
  expect_named(each, names(samples))
  expect_identical(results(each)$tests, results(whole)$tests)
  expect_identical(fractions(each), fractions(whole))
  expect_identical(results(each$d)$upper, results(whole)$upper[801:1200, ])
  expect_output(print(results(each)), "Design: 6 replicates.*Tests with q < 0.05: ")
  expect_identical(results(study(each, plain$model, baseline = "WT"))$tests, results(each)$tests)
})

test_that("a list's positions go by its names, and its faults are named", {
  both <- list(left = spots, right = spots[, 1:300])
  found <- deconvolve(both, plain$model, positions = list(right = places[1:300, ], left = places), verbose = FALSE)
  expect_identical(found$right$positions, plain$positions[1:300, ])
  expect_identical(unique(results(found)$slice), c("left", "right"))
  squares <- deconvolve(unname(samples[1:2]), plain$model, bin_size = 2, verbose = FALSE)
  expect_identical(unique(results(squares)$slice), c("tissue1", "tissue2"))
  expect_error(deconvolve(both, plain$model, positions = places), "positions must be a list too")
  expect_error(deconvolve(list(a = spots, a = spots), plain$model), "two objects named 'a'")
  expect_error(deconvolve(list(a = spots, b = 1), plain$model), "b must be a Seurat")
})

test_that("a factor's levels order the contrasts, and stay in the results", {
  kinds <- factor(labels, rev(types))
  found <- results(study(samples, cells, kinds, pseudo_spots = 400, epochs = 10, mode = "cells"))
  expect_identical(unique(found$tests$contrast), c("het-WT", "KO-WT", "KO-het"))
  expect_gt(subset(found$tests, gene == "gene3" & cell_type == "B_cell" & contrast == "KO-WT")$estimate, 1)
  expect_identical(found$replicates$condition, conditions)
  expect_identical(levels(found$tests$cell_type), rev(types))
  expect_identical(levels(found$labels$first_type), rev(types))
  again <- results(study(samples, found$model, region_key = "side"))
  expect_identical(unique(again$tests$contrast), "bottom-top")
  expect_identical(levels(again$abundance$cell_type), rev(types))
})

test_that("so they do in dsection", {
  shares <- prop.table(matrix(runif(60), 3, dimnames = list(types, letters[1:20])), 2)
  groups <- factor(rep(c("KO", "WT"), 10), c("WT", "KO"))
  mixed <- 100 * profiles %*% shares + rnorm(90 * 20)
  mixed[1, ] <- mixed[1, ] + 500 * shares[1, ] * (groups == "KO")
  rownames(mixed) <- genes
  found <- suppressWarnings(dsection(mixed, shares, groups, w0 = 1e4, draws = 100, verbose = FALSE))
  expect_identical(found$tests$contrast[1], "KO-WT")
  expect_gt(subset(found$tests, gene == "gene1" & cell_type == "B_cell" & contrast == "KO-WT")$estimate, 400)
  expect_equal(found$proportions, shares, tolerance = 0.05)
})
