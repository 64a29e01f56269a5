skip_if_not_installed("ggplot2")
skip_if_not_installed("png")

made_up <- function(types, side = 10) {
  positions <- as.matrix(expand.grid(x = seq_len(side), y = seq_len(side)))
  shares <- prop.table(matrix(rgamma(side^2 * length(types), 0.5), side^2, dimnames = list(NULL, types)), 1)
  parts <- list(fractions = shares, positions = positions, slice = rep("one", side^2), names = seq_len(side^2))
  structure(parts, class = "spotwise_results")
}

# What is drawn at shares of the way across and down the panel.
colours_at <- function(plot, across, down) {
  file <- tempfile(fileext = ".png")
  bare <- ggplot2::theme(
    legend.position = "none", plot.title = ggplot2::element_blank(), strip.text = ggplot2::element_blank(),
    plot.margin = ggplot2::margin()
  )
  expect_silent(ggplot2::ggsave(file, plot + bare, width = 4, height = 4, dpi = 100))
  tolower(substr(as.matrix(grDevices::as.raster(png::readPNG(file)))[cbind(400 * down, 400 * across)], 1, 7))
}
quarters <- function(plot) colours_at(plot, c(0.27, 0.73, 0.27, 0.73), c(0.27, 0.27, 0.73, 0.73))
key_of <- function(plot) ggplot2::ggplot_build(plot)$plot$scales$get_scales("fill")$get_labels()

test_that("few and many spots get their colours in their places, with y pointing down", {
  for (side in c(10, 110)) {
    found <- made_up(c("a", "b", "c"), side)
    is_corner <- found$positions[, 1] > side / 2 & found$positions[, 2] <= side / 2
    found$fractions[] <- cbind(0, is_corner, !is_corner)
    found$fractions[rowSums(found$positions > side / 2) == 2, ] <- NA
    found$niche <- ifelse(is_corner, "3", "none")
    found$niches <- matrix(0, 3, 4, dimnames = list(NULL, 1:4))
    labelled <- plot_labels(found, palette = c(c = "#123456"))
    expect_identical(quarters(labelled), c("#123456", "#ff7f0e", "#123456", "#ffffff"))
    expect_identical(key_of(labelled), c("b", "c"))
    expect_identical(quarters(plot_niches(found)), c("#ffffff", "#2ca02c", "#ffffff", "#ffffff"))
    expect_identical(quarters(plot_fractions(found, "b")), c("#440154", "#fde725", "#440154", "#ffffff"))
  }
})

test_that("the wedges' areas and the bars are the fractions", {
  for (side in c(10, 80)) {
    found <- made_up(c("a", "b", "c"), side)
    found$fractions <- prop.table(sweep(found$fractions, 2, c(9, 3, 1), "*"), 1)
    area <- function(wedge) abs(sum(wedge$x * c(wedge$y[-1], wedge$y[1]) - wedge$y * c(wedge$x[-1], wedge$x[1])))
    corners <- plot_pies(found)$data
    areas <- vapply(split(corners, corners$cell_type), function(own) sum(sapply(split(own, own$wedge), area)), 0)
    expect_equal(prop.table(areas), colMeans(found$fractions), tolerance = 0.02)
  }
  groups <- factor(rep(c("late", "early"), 3200), c("late", "unused", "early"))
  bars <- plot_composition(found, groups, types = "b")$data
  expect_identical(levels(bars$group), c("late", "early"))
  shares <- as.vector(tapply(found$fractions[, "b"], droplevels(groups), mean))
  expect_equal(bars$fraction, c(shares, 1 - shares))
  expect_identical(plot_composition(found, rev(stats::setNames(groups, found$names)), types = "b")$data, bars)
  expect_identical(levels(plot_composition(list(z = plain, y = plain))$data$group), c("z", "y"))
  expect_error(plot_composition(plain, "sample"), "no such column", class = "spotwise_input_error")
  expect_error(plot_pies(plain, "other"), "the types asked for are other", class = "spotwise_input_error")
})

test_that("the volcano colours and names the calls of one contrast", {
  tests <- data.frame(
    gene = c("up", "down", "flat", "other"), cell_type = "T", contrast = c("b-a", "b-a", "b-a", "c-a"),
    estimate = c(2, -1, 0.1, 3), p = c(0, 1e-5, 0.5, 0), q = c(0, 0.01, 0.9, 0)
  )
  points <- ggplot2::layer_data(plot_volcano(tests))
  expect_equal(points$y, c(5, 5, log10(2)))
  expect_identical(points$colour, c("#b2182b", "#2166ac", "#c7c7c7"))
  expect_identical(trimws(ggplot2::layer_data(plot_volcano(tests), 3)$label), c("up", "down"))
  expect_silent(ggplot2::ggplot_build(plot_volcano(tests, q = 0)))
  expect_error(plot_volcano(tests, contrast = "a-b"), "there are tests of b-a, c-a")
  expect_error(plot_volcano(plain), "what atlas")
})

test_that("seventy long names are wrapped whole, and get colours of their own", {
  names <- paste0("kidney loop of Henle thick ascending_limb_epithelial_cell_of_the_medulla_", 1:70)
  found <- made_up(names)
  expect_identical(key_of(plot_pies(found))[-(1:20)], "50 other types")
  key <- key_of(plot_composition(found, types = names))
  expect_identical(gsub("\\s", "", key), gsub(" ", "", names))
  expect_lte(max(nchar(unlist(strsplit(key, "\n")))), 45)
  expect_length(unique(ggplot2::layer_data(plot_pies(found, names))$fill), 70)
})

# Red above and to the right of the spots' middle, which are 10 pixels apart.
slide <- array(1, c(260, 240, 3))
slide[1:105, 106:240, 2:3] <- 0
red_corner <- c("#ffffff", "#ff0000", "#ffffff", "#ffffff")

test_that("the spots lie over a SpatialExperiment's image, unless they were given other positions", {
  skip_if_not_installed("SingleCellExperiment")
  tissue <- SingleCellExperiment::SingleCellExperiment(list(counts = spots), colData = list(sample_id = rep("b", 400)))
  SingleCellExperiment::int_colData(tissue)$spatialCoords <- as.matrix(places)
  SingleCellExperiment::int_metadata(tissue)$imgData <- S4Vectors::DataFrame(
    sample_id = c("a", "b"), data = I(list(0 * slide, slide)), scaleFactor = c(1, 10)
  )
  draw <- function(...) plot_fractions(deconvolve(tissue, plain$model, ..., verbose = FALSE), "B_cell", alpha = 0)
  expect_identical(quarters(draw()), red_corner)
  expect_identical(unique(quarters(draw(positions = places + 1))), "#ffffff")
})

test_that("and over the image that Seurat reads from Space Ranger, in each of its classes", {
  skip_if_not_installed("Seurat", "5.4.0")
  dir.create(folder <- tempfile())
  png::writePNG(slide, file.path(folder, "tissue_lowres_image.png"))
  scales <- '{"tissue_lowres_scalef": 10, "tissue_hires_scalef": 30, "spot_diameter_fullres": 0.5,'
  writeLines(c(scales, '"fiducial_diameter_fullres": 1}'), file.path(folder, "scalefactors_json.json"))
  rows <- data.frame(barcode = colnames(spots), in_tissue = 1, places[2:1], places[2:1])
  utils::write.csv(rows, file.path(folder, "tissue_positions.csv"), row.names = FALSE)
  tissue <- SeuratObject::CreateSeuratObject(spots, assay = "Spatial")
  earlier <- Seurat::Read10X_Image(folder) # as Seurat 5.1 to 5.3 left it
  earlier@boundaries$centroids@coords[] <- earlier@boundaries$centroids@coords[, 2:1]
  earlier@coords_x_orientation <- character()
  for (image in list(Seurat::Read10X_Image(folder), Seurat::Read10X_Image(folder, image.type = "VisiumV1"), earlier)) {
    tissue@images <- list(slice1 = image)
    found <- deconvolve(tissue, plain$model, verbose = FALSE)
    expect_identical(results(found)$positions, plain$positions)
    expect_identical(quarters(plot_fractions(found, "B_cell", alpha = 0)), red_corner)
  }
})
