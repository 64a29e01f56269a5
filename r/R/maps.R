# Maps of one slice.

most_pies <- 5000 # a Visium slide's spots

with_fractions <- function(object, key) {
  need_ggplot()
  found <- results(object, key)
  if (is.null(found[["fractions"]])) refuse("these results have no spots")
  found
}

plot_fractions <- function(object, types = NULL, slice = NULL, key = "spotwise", image = TRUE, alpha = 1,
                           relative = FALSE, columns = NULL) {
  found <- with_fractions(object, key)
  section <- as_section(object, found, slice, image)
  table <- absent_as_zero(found$fractions[section$rows, , drop = FALSE])
  table <- table[, choose_types(types, types_of(found)), drop = FALSE]
  grid <- if (nrow(table) > most_discs) as_grid(section, if (ncol(table) > 12) 150 else 300)
  if (!is.null(grid)) table <- mean_in_squares(table, grid)
  if (relative) {
    highest <- apply(table, 2, max, 1e-9, na.rm = TRUE)
    table <- sweep(table, 2, highest, "/")
    colnames(table) <- sprintf("%s (to %.2f)", colnames(table), highest)
  }
  data <- as_long(table)
  points <- if (is.null(grid)) section$points else grid$centres
  data[c("x", "y")] <- list(points[data$row, 1], points[data$row, 2])
  title <- if (relative) "Of the\nhighest" else "Fraction"
  empty_map(section, data, NULL, in_grey = FALSE) +
    ggplot2::aes(fill = .data$fraction) +
    geom_spots(section, grid, alpha, !is.na(data$fraction)) +
    ggplot2::scale_fill_viridis_c(title, limits = c(0, NA), na.value = "transparent") +
    by_type(columns) +
    ggplot2::theme(strip.text = ggplot2::element_text(margin = ggplot2::margin(2, 2, 2, 2), vjust = 0))
}

# The corners of a polygon for each share that would show in print.
as_wedges <- function(shares, centres, radius) {
  ends <- shares %*% upper.tri(diag(ncol(shares)), TRUE)
  seen <- which(shares > 0.002)
  corners <- 3 + ceiling(24 * shares[seen])
  wedge <- rep(seen, corners)
  step <- sequence(corners) - 1 # the first corner is the centre
  angle <- 2 * pi * (ends[wedge] - shares[wedge] * (step - 1) / rep(corners - 2, corners))
  data <- list2DF(lapply(as_long(shares), `[`, wedge))
  data$wedge <- wedge
  data$x <- centres[data$row, 1] + (step > 0) * radius * sin(angle)
  data$y <- centres[data$row, 2] - (step > 0) * radius * cos(angle)
  data
}

plot_pies <- function(object, types = NULL, slice = NULL, key = "spotwise", image = TRUE, palette = NULL) {
  found <- with_fractions(object, key)
  section <- as_section(object, found, slice, image)
  colours <- colour_types(found, types, palette)
  shares <- sum_by_colour(found$fractions[section$rows, , drop = FALSE], colours)
  pies <- list(centres = section$points, width = section$pitch)
  is_pooled <- nrow(shares) > most_pies
  if (is_pooled) {
    pies <- as_grid(section, 50, spacing = 1)
    shares <- mean_in_squares(shares, pies)
  }
  title <- if (is_pooled) "Mean cell types in squares" else "Cell types"
  empty_map(section, as_wedges(shares, pies$centres, 0.48 * pies$width), title, margin = pies$width) +
    ggplot2::geom_polygon(ggplot2::aes(group = .data$wedge, fill = .data$cell_type)) +
    fill_with(colours)
}

# `codes` are places among the `colours`.
map_groups <- function(section, title, codes, colours, alpha) {
  grid <- if (length(codes) > most_discs) as_grid(section, 700)
  if (!is.null(grid)) codes <- mode_in_squares(codes, grid)
  data <- structure(as.data.frame(if (is.null(grid)) section$points else grid$centres), names = c("x", "y"))
  data$group <- factor(names(colours), names(colours))[codes]
  empty_map(section, data, title) +
    ggplot2::aes(fill = .data$group) +
    geom_spots(section, grid, alpha, !is.na(codes)) +
    fill_with(colours, names(colours)[sort(unique(codes))])
}

plot_labels <- function(object, types = NULL, slice = NULL, key = "spotwise", image = TRUE, alpha = 1, palette = NULL) {
  found <- with_fractions(object, key)
  section <- as_section(object, found, slice, image)
  colours <- colour_types(found, types, palette)
  table <- absent_as_zero(found$fractions[section$rows, , drop = FALSE])
  labels <- found[["labels"]][["first_type"]][section$rows]
  has_labels <- !all(is.na(labels))
  if (!has_labels) labels <- colnames(table)[max.col(table, "first")]
  codes <- ifelse(is.na(table[, 1]) | is.na(labels), NA, colour_places(labels, colours))
  map_groups(section, if (has_labels) "Labels" else "Commonest type", unname(codes), colours, alpha)
}

plot_niches <- function(object, slice = NULL, key = "spotwise", image = TRUE, alpha = 1, palette = NULL) {
  found <- with_fractions(object, key)
  if (is.null(found[["niche"]])) refuse("these results have no niches; deconvolve with positions, and niches above 1")
  section <- as_section(object, found, slice, image)
  names <- niche_names(found)
  map_groups(section, "Niches", match(found$niche[section$rows], names), colour(names, palette), alpha)
}
