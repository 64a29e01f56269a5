# Three types with markers of their own. The tissue turns from the first to the second along x.
set.seed(1)
types <- c("B_cell", "L2/3 IT", "\u03b2 cell")
genes <- paste0("gene", 1:90)
profiles <- 0.5 + 12 * outer(1:90 %% 3, 0:2, "==")
draw <- function(shares, prefix) {
  counts <- matrix(rpois(90 * ncol(shares), profiles %*% shares), 90)
  dimnames(counts) <- list(genes, paste0(prefix, seq_len(ncol(shares))))
  methods::as(counts, "CsparseMatrix")
}
labels <- rep(types, 50)
cells <- draw(outer(types, labels, "==") + 0, "cell")
places <- expand.grid(x = 1:20, y = 1:20)
truth <- rbind(0.04 * places$x, 0.8 - 0.04 * places$x, 0.2)
spots <- draw(truth, "spot")
rownames(places) <- colnames(spots)

quick <- function(work, ...) {
  work(..., pseudo_spots = 400, embedding_width = 16, epochs = 10, threads = 2, verbose = FALSE)
}
plain <- quick(deconvolve, spots, cells, labels, positions = places)
