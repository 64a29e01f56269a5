# One slice's spots and image, as every map draws them.

most_discs <- 10000 # more are painted into an image

# The typical distance from a spot to the next. Each is looked for in a band of x.
pitch_of <- function(points) {
  points <- points[order(points[, 1]), , drop = FALSE]
  count <- nrow(points)
  reach <- ceiling(8 * sqrt(count))
  gaps <- vapply(unique(round(seq(1, count, length.out = 200))), function(spot) {
    near <- max(1, spot - reach):min(count, spot + reach)
    squares <- (points[near, 1] - points[spot, 1])^2 + (points[near, 2] - points[spot, 2])^2
    sqrt(min(squares[squares > 0], Inf))
  }, 0)
  if (any(is.finite(gaps))) stats::median(gaps[is.finite(gaps)]) else 1
}

seurat_image <- function(object, row) {
  places <- if (length(SeuratObject::Images(object)) > 0) seurat_places(object)[row, ]
  if (is.null(places) || is.na(places$image)) {
    return(NULL)
  }
  image <- object[[places$image]]
  pixels <- attr(image, "image")
  scales <- attr(image, "scale.factors")
  # Space Ranger's smaller image has 600 pixels or so a side, and its larger one 2,000 or more.
  size <- if (max(dim(pixels), 0) > 1500) "hires" else "lowres"
  list(pixels = pixels, scale = scales[[size]], place = c(places$x, places$y))
}

# SpatialExperiment keeps them there.
experiment_image <- function(object, row) {
  images <- SingleCellExperiment::int_metadata(object)[["imgData"]]
  own <- match(object[["sample_id"]][row], images[["sample_id"]])
  if (!isTRUE(own > 0)) {
    return(NULL)
  }
  place <- SingleCellExperiment::int_colData(object)[["spatialCoords"]][row, 1:2]
  list(pixels = images$data[[own]], scale = images$scaleFactor[own], place = place)
}

# Of the spot in that row, with its pixels to a unit of the positions. It does not suit positions that were given.
find_image <- function(object, row, place) {
  for (one in name_objects(object)) {
    count <- count_spots(one)
    if (row <= count) break
    row <- row - count
  }
  image <- if (is_seurat(one)) seurat_image(one, row) else if (is_experiment(one)) experiment_image(one, row)
  if (isTRUE(all(length(image$pixels) > 0, isTRUE(image$scale > 0), image$place == place))) image
}

as_section <- function(object, found, slice, with_image) {
  slices <- setdiff(as.character(found$slice), NA)
  slice <- as.character(if (is.null(slice)) slices[1] else slice)
  points <- if (is.null(found[["positions"]])) matrix(NA, 1, 2) else found$positions[, 1:2, drop = FALSE]
  rows <- which(found$slice %in% slice[1] & is.finite(rowSums(points)))
  if (length(rows) == 0) refuse("no spot of '", slice[1], "' has a position; the slices are ", toString(slices))
  points <- unname(points[rows, , drop = FALSE])
  ends <- apply(points, 2, range)
  list(
    rows = rows, points = points, low = ends[1, ], high = ends[2, ], span = max(ends[2, ] - ends[1, ]),
    pitch = pitch_of(points), name = if (length(slices) > 1) slice[1],
    image = if (with_image) find_image(object, rows[1], points[1, ])
  )
}

# Each spot's square in a whole grid of them, and their centres.
as_grid <- function(section, most_across, spacing = 1.1) {
  width <- max(spacing * section$pitch, section$span / most_across)
  steps <- floor(sweep(section$points, 2, section$low) / width + 0.5)
  size <- apply(steps, 2, max) + 1
  centres <- as.matrix(expand.grid(lapply(1:2, function(axis) section$low[axis] + width * (seq_len(size[axis]) - 1))))
  list(width = width, square = as.integer(steps[, 1] + size[1] * steps[, 2] + 1), centres = unname(centres))
}

# A row for each square, of NA where no spot has values.
mean_in_squares <- function(table, grid) {
  known <- !is.na(table[, 1])
  sums <- rowsum(table[known, , drop = FALSE], grid$square[known])
  squares <- as.integer(rownames(sums))
  means <- matrix(NA_real_, nrow(grid$centres), ncol(table), dimnames = list(NULL, colnames(table)))
  means[squares, ] <- sums / tabulate(grid$square[known])[squares]
  means
}

# The commonest of some whole numbers, likewise.
mode_in_squares <- function(codes, grid) {
  most <- integer(nrow(grid$centres))
  modes <- rep(NA_integer_, length(most))
  for (code in setdiff(codes, NA)) {
    counts <- tabulate(grid$square[which(codes == code)], length(most))
    modes[counts > most] <- code
    most <- pmax(most, counts)
  }
  modes
}

# Their width is in the positions' unit, so they fill a panel of any size as they fill the slide.
geom_discs <- function(width, alpha) {
  draw <- function(data, panel_params, coord) {
    places <- coord$transform(data, panel_params)
    side <- min(abs(vapply(coord$range(panel_params), diff, 0)))
    style <- grid::gpar(col = NA, fill = ggplot2::alpha(places$fill, alpha))
    style$fill[places$fill %in% "transparent"] <- NA
    grid::circleGrob(places$x, places$y, width / 2 / side, gp = style)
  }
  discs <- ggplot2::ggproto(
    "GeomDisc", ggplot2::Geom,
    required_aes = c("x", "y"),
    default_aes = ggplot2::aes(fill = "grey", colour = NA, alpha = NA, linewidth = 0, linetype = 1),
    draw_key = ggplot2::draw_key_polygon, draw_panel = draw
  )
  ggplot2::layer(geom = discs, stat = "identity", position = "identity")
}

# ggplot2 would give the empty squares that opacity too.
geom_spots <- function(section, grid, alpha, has_value) {
  if (!is.null(grid)) {
    return(ggplot2::geom_raster(ggplot2::aes(alpha = I(alpha * has_value))))
  }
  width <- max(1.1 * section$pitch, section$span / 300)
  geom_discs(if (is.null(section$image)) width else 0.7 * width, alpha) # the tissue shows between them
}

# A stain's colours would pass for types, so those get it in grey.
geom_image <- function(image, low, high, in_grey) {
  pixels <- as.matrix(grDevices::as.raster(image$pixels))
  first <- pmax(floor(low * image$scale), 0)
  last <- pmin(ceiling(high * image$scale), rev(dim(pixels)))
  if (any(last <= first)) {
    return(NULL)
  }
  part <- pixels[(first[2] + 1):last[2], (first[1] + 1):last[1], drop = FALSE]
  if (in_grey) part[] <- grDevices::grey(colMeans(grDevices::col2rgb(part)) / 255)
  # annotation_raster() heeds a reversed scale in some releases of ggplot2, and not in others.
  draw <- function(data, panel_params, coord) {
    corners <- coord$transform(data, panel_params)
    grid::rasterGrob(grDevices::as.raster(part), mean(corners$x), mean(corners$y), diff(corners$x), -diff(corners$y))
  }
  ggplot2::layer(
    geom = ggplot2::ggproto("GeomSlide", ggplot2::Geom, required_aes = c("x", "y"), draw_panel = draw),
    stat = "identity", position = "identity", mapping = ggplot2::aes(.data$x, .data$y), inherit.aes = FALSE,
    data = data.frame(x = c(first[1], last[1]), y = c(first[2], last[2])) / image$scale
  )
}

# Of a table with x and y, to which the spots are yet to be added. y points down, as in the tissue's image.
empty_map <- function(section, data, title, in_grey = TRUE, margin = section$pitch) {
  margin <- max(margin, section$span * if (is.null(section$image)) 0.01 else 0.04)
  low <- section$low - margin
  high <- section$high + margin
  ggplot2::ggplot(data, ggplot2::aes(.data$x, .data$y)) +
    (if (!is.null(section$image)) geom_image(section$image, low, high, in_grey)) +
    ggplot2::scale_y_reverse() +
    ggplot2::coord_fixed(xlim = c(low[1], high[1]), ylim = c(high[2], low[2]), expand = FALSE) +
    ggplot2::ggtitle(if (length(c(title, section$name)) > 0) paste(c(title, section$name), collapse = ": ")) +
    ggplot2::theme_void() +
    ggplot2::theme(plot.background = ggplot2::element_rect("white", NA), plot.margin = ggplot2::margin(6, 6, 6, 6))
}
