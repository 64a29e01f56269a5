# What all figures share: names, the types' colours, and keys.

utils::globalVariables(".data")

most_coloured <- 20 # the eye tells no more apart
grey <- "#c7c7c7"
# Tableau's strong colours, then its pale ones, without the greys that stand for the rest.
usual_colours <- c(
  "#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf", "#aec7e8",
  "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#dbdb8d", "#9edae5", "#393b79", "#ffd92f"
)

need_ggplot <- function() {
  if (!requireNamespace("ggplot2", quietly = TRUE)) stop("spotwise's figures need the package ggplot2", call. = FALSE)
}

# Nothing is cut off, as long names often differ only at their ends.
wrap <- function(names, width) {
  names <- as.character(names)
  lines <- regmatches(names, gregexpr(sprintf(".{1,%1$d}$|.{1,%1$d}[ _./-]|.{1,%1$d}", width), names, perl = TRUE))
  vapply(lines, function(own) paste(trimws(own), collapse = "\n"), "", USE.NAMES = FALSE)
}

by_type <- function(columns, ...) {
  labeller <- ggplot2::as_labeller(function(names) wrap(names, 30))
  ggplot2::facet_wrap(ggplot2::vars(.data$cell_type), ncol = columns, labeller = labeller, ...)
}

choose_types <- function(asked, known) {
  types <- unique(as.character(if (is.null(asked)) known else asked))
  if (length(types) == 0 || !all(types %in% known)) {
    refuse("the types asked for are ", toString(types), ", and there are ", toString(known))
  }
  types
}

# In the order of the reference's levels.
types_of <- function(found) union(found[["cell_types"]], colnames(found$fractions))

# After Tableau's, each hue is a golden angle from the last, in one of four shades.
colour <- function(names, palette) {
  if (length(palette) > 0 && is.null(names(palette))) refuse("palette needs the types or niches as its names")
  place <- length(usual_colours) + seq_along(names) - 1
  shade <- place %% 4 + 1
  more <- grDevices::hsv((place * 0.381966) %% 1, c(0.9, 0.45, 0.95, 0.5)[shade], c(0.5, 0.95, 0.9, 0.65)[shade])
  colours <- structure(c(usual_colours, more)[seq_along(names)], names = names)
  own <- intersect(names, names(palette))
  replace(colours, own, unlist(palette[own]))
}

# By default, of the commonest. A type has the same colour in all figures that share its reference. Any others are the
# last entry.
colour_types <- function(found, asked, palette) {
  types <- types_of(found)
  places <- rank(-colMeans(found$fractions, na.rm = TRUE)[types], ties.method = "first")
  if (is.null(asked)) asked <- types[places <= most_coloured | types %in% names(palette)]
  known_first <- colnames(found$fractions)[order(grepl("^unknown \\d+$", colnames(found$fractions)))]
  colours <- colour(known_first, palette)[choose_types(asked, types)]
  rest <- length(types) - length(colours)
  c(colours, if (rest > 0) structure(grey, names = paste(rest, if (rest > 1) "other types" else "other type")))
}

# Each type's place among the colours.
colour_places <- function(types, colours) match(types, names(colours), length(colours))

# A column for each colour.
sum_by_colour <- function(fractions, colours) {
  sums <- absent_as_zero(fractions) %*% outer(colour_places(colnames(fractions), colours), seq_along(colours), "==")
  structure(sums, dimnames = list(rownames(fractions), names(colours)))
}

# A row for each entry of a table.
as_long <- function(table) {
  list2DF(list(
    row = as.vector(row(table)), cell_type = factor(colnames(table), colnames(table))[as.vector(col(table))],
    fraction = as.vector(table)
  ))
}

fill_with <- function(colours, shown = names(colours)) {
  is_long <- sum(ceiling(nchar(shown) / 44)) > 24
  text <- ggplot2::element_text(size = if (is_long) 7 else 9, margin = ggplot2::margin(2, 4, 2, 4))
  list(
    ggplot2::scale_fill_manual(
      NULL,
      values = colours, breaks = shown, labels = function(names) wrap(names, 44), na.value = "transparent",
      guide = ggplot2::guide_legend(ncol = ceiling(length(shown) / 40), override.aes = list(alpha = 1))
    ),
    ggplot2::theme(legend.key.size = grid::unit(0.8, "lines"), legend.text = text)
  )
}
