test_that("atlas finds a gene that rises in one type", {
  skip_if_not_installed("SingleCellExperiment")
  samples <- lapply(1:6, function(n) {
    counts <- draw(truth, paste0("s", n, "_"))
    if (n > 3) counts["gene3", ] <- counts["gene3", ] + rpois(400, 30 * truth[1, ])
    counts
  })
  sample <- rep(1:6, each = 400)
  study <- SingleCellExperiment::SingleCellExperiment(
    list(counts = do.call(cbind, samples)),
    colData = data.frame(sample = sample, condition = ifelse(sample > 3, "treated", "control"))
  )
  positions <- unname(as.matrix(places))[rep(1:400, 6), ]
  study <- suppressWarnings(quick(atlas, study, cells, labels, positions = positions, baseline = "control", tiles = 10))
  tests <- results(study)$tests
  best <- tests[which.min(tests$p), ]
  expect_identical(c(best$gene, best$cell_type, best$contrast), c("gene3", "B_cell", "treated-control"))
  expect_gt(best$estimate, 1)

  study$age <- c(30, 35, 32, 60, 55, 58)[sample]
  study$sex <- c("f", "m")[1 + sample %% 2]
  study$side <- ifelse(positions[, 2] > 10, "top", "bottom")
  model <- results(study)$model
  again <- function(...) {
    results(suppressWarnings(atlas(study, model, positions = positions, tiles = 10, verbose = FALSE, ...)))$tests
  }
  slopes <- again(contrast = "age", covariates = "sex")
  expect_identical(unlist(slopes[which.min(slopes$p), c("gene", "contrast")], use.names = FALSE), c("gene3", "age"))
  expect_identical(unique(again(region_key = "side")$contrast), "top-bottom")
  study$dose <- factor(c(5, 20)[1 + (sample > 3)])
  expect_identical(unique(again(contrast = "dose")$contrast), "20-5")
  expect_identical(unique(again(contrast = "dose", numeric = c("dose", "age"))$contrast), "dose")
  study$batch <- study$condition
  expect_error(again(covariates = c("sex", "batch")), "confounded with 'batch'", class = "spotwise_input_error")
})

test_that("dsection recovers the profiles, whatever the order of the prior's samples", {
  shares <- prop.table(matrix(runif(36), 3, dimnames = list(types, letters[1:12])), 2)
  mixed <- 100 * profiles %*% shares + rnorm(90 * 12)
  rownames(mixed) <- genes
  found <- suppressWarnings(dsection(mixed, shares[, 12:1], rep("all", 12), w0 = 1e4, draws = 100, verbose = FALSE))
  expect_gt(cor(found$expression[, "E(B_cell,all)"], profiles[, 1]), 0.99)
  expect_equal(found$proportions, shares, tolerance = 0.05)
  sheet <- data.frame(patient = c(1:10, 1, 2), row.names = letters[12:1])
  found <- suppressWarnings(dsection(mixed, shares, rep("all", 12), samples = sheet, draws = 20, verbose = FALSE))
  expect_match(found$design, "^10 replicates")
})
