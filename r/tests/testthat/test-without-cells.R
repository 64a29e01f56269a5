means <- structure(profiles, dimnames = list(genes, types))
listed <- structure(lapply(0:2, function(k) head(genes[1:90 %% 3 == k], 6)), names = types)
guided <- function(...) quick(deconvolve, spots, ..., positions = places)

test_that("profiles give what cells do, in any form", {
  found <- guided(profiles = means)
  expect_lt(mean(abs(fractions(found) - fractions(plain))), 0.02)
  expect_identical(fractions(guided(profiles = data.frame(gene = genes, means, check.names = FALSE))), fractions(found))
  expect_identical(fractions(guided(profiles = Matrix::Matrix(t(means)))), fractions(found))
  write.csv(means[, 1:2], file <- tempfile(fileext = ".csv"))
  expect_true(all(types[1:2] %in% colnames(fractions(suppressWarnings(guided(profiles = file))))))
})

test_that("markers and a number of types follow the tissue", {
  found <- guided(markers = listed)
  expect_gt(cor(fractions(found)[, types[1]], truth[1, ]), 0.9)
  pairs <- data.frame(gene = unlist(listed), cell_type = factor(rep(types, each = 6)))
  expect_identical(fractions(guided(markers = pairs)), fractions(found))
  found <- guided(types = 2)
  expect_gt(max(cor(fractions(found), truth[1, ])), 0.9)
  expect_named(found$top_genes, c("type 1", "type 2"))
  expect_null(found[["lower"]])
  expect_identical(fractions(deconvolve(spots, found$model, positions = places, verbose = FALSE)), fractions(found))
})

test_that("refusals name the ways", {
  expect_error(guided(), "reference .* profiles .* markers .* types", class = "spotwise_input_error")
  expect_error(guided(cells, types = 2), "only one", class = "spotwise_input_error")
  expect_error(guided(types = 2.5), "whole number", class = "spotwise_input_error")
  expect_error(guided(markers = genes), "named list", class = "spotwise_input_error")
})
