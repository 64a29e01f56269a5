# Figures of whole samples and of tests.

columns_of <- function(object) {
  if (is_seurat(object)) object[[]] else if (is_experiment(object)) SummarizedExperiment::colData(object)
}

align_groups <- function(groups, spots) {
  if (!is.null(names(groups)) && !identical(names(groups), spots)) {
    if (anyDuplicated(names(groups)) + anyDuplicated(spots) > 0) refuse("by's names do not tell the spots apart")
    groups <- groups[match(spots, names(groups))]
  }
  if (length(groups) != length(spots)) refuse("by has ", length(groups), " values for ", length(spots), " spots")
  groups
}

# Each spot's bar.
group_spots <- function(object, found, by, key) {
  objects <- name_objects(object)
  if (is.null(by) && length(objects) > 1) {
    return(rep(factor(names(objects), names(objects)), vapply(objects, count_spots, 0)))
  }
  if (length(by) > 1) {
    return(align_groups(by, found$names))
  }
  if (identical(by, paste0(key, ".niche"))) {
    return(factor(found[["niche"]], niche_names(found)))
  }
  columns <- lapply(unname(objects), function(one) columns_of(one)[[c(by, "sample")[1]]])
  if (all(lengths(columns) > 0)) {
    return(bind_columns(columns))
  }
  if (is.null(by)) found$slice else refuse("by is '", by, "', and the tissue has no such column")
}

plot_composition <- function(object, by = NULL, types = NULL, key = "spotwise", palette = NULL) {
  found <- with_fractions(object, key)
  colours <- colour_types(found, types, palette)
  shares <- sum_by_colour(found$fractions, colours)
  groups <- group_spots(object, found, by, key)
  known <- !is.na(shares[, 1]) & !is.na(groups)
  groups <- factor(groups[known])
  if (!nlevels(groups) %in% 1:1000) refuse("by gives ", nlevels(groups), " groups, and the figure takes 1 to 1000")
  data <- as_long(rowsum(shares[known, , drop = FALSE], as.integer(groups)) / tabulate(groups))
  data$group <- factor(levels(groups), levels(groups))[data$row]
  ggplot2::ggplot(data, ggplot2::aes(.data$fraction, .data$group, fill = .data$cell_type)) +
    ggplot2::geom_col(position = ggplot2::position_stack(reverse = TRUE), width = 0.8, orientation = "y") +
    ggplot2::scale_x_continuous("Mean fraction of cells", expand = ggplot2::expansion(c(0, 0.01))) +
    ggplot2::scale_y_discrete(if (length(by) == 1) by, limits = rev, labels = function(names) wrap(names, 40)) +
    ggplot2::theme_classic() +
    fill_with(colours)
}

choose_tests <- function(tests, contrast) {
  if (!all(c("gene", "cell_type", "contrast", "estimate", "p", "q") %in% names(tests))) {
    refuse("object must be what atlas() or dsection() returned, or a table like its tests")
  }
  tests <- tests[!is.na(tests$p) & !is.na(tests$estimate), ]
  known <- unique(as.character(tests$contrast))
  contrast <- c(contrast, known)[1]
  if (!isTRUE(contrast %in% known)) refuse("contrast is '", contrast, "', and there are tests of ", toString(known))
  tests[tests$contrast == contrast, ]
}

plot_volcano <- function(object, types = NULL, contrast = NULL, q = 0.05, genes = 8, key = "spotwise", columns = NULL) {
  need_ggplot()
  found <- if (is.data.frame(object)) list(tests = object) else results(object, key)
  tests <- choose_tests(found[["tests"]], contrast)
  tests$cell_type <- factor(tests$cell_type, choose_types(types, levels(factor(tests$cell_type))))
  tests <- tests[order(tests$p), ]
  tests <- tests[!is.na(tests$cell_type), ]
  tests$height <- -log10(pmax(tests$p, min(tests$p[tests$p > 0], 1))) # a p of 0 has no logarithm
  is_called <- !is.na(tests$q) & tests$q < q
  tests$change <- ifelse(is_called, ifelse(tests$estimate > 0, "up", "down"), "none")
  named <- tests[is_called, ]
  named <- named[stats::ave(named$p, named$cell_type, FUN = seq_along) <= genes, ]
  unit <- if (is.null(found[["fractions"]])) "Difference" else "log2 fold change"
  if (is.data.frame(object)) unit <- "Change"
  ggplot2::ggplot(tests, ggplot2::aes(.data$estimate, .data$height)) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$change), size = 1, stroke = 0, show.legend = FALSE) +
    ggplot2::geom_blank(ggplot2::aes(-.data$estimate)) +
    ggplot2::geom_text(
      ggplot2::aes(label = paste0(" ", .data$gene, " "), hjust = as.numeric(.data$estimate > 0)), named,
      size = 2.4, check_overlap = TRUE
    ) +
    ggplot2::scale_colour_manual(values = c(down = "#2166ac", none = grey, up = "#b2182b")) +
    ggplot2::expand_limits(y = c(0, 3)) +
    ggplot2::labs(x = paste0(unit, ", ", tests$contrast[1]), y = "-log10 p") +
    by_type(columns, scales = "free") +
    ggplot2::theme_classic() +
    ggplot2::theme(strip.background = ggplot2::element_blank())
}
