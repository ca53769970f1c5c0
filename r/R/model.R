# A model is a plain list, from which each call makes the library's model afresh.

new_model <- function(members) {
  for (name in c("means", "covariances", "loadings", "noise_box")) {
    if (is.array(members[[name]])) rownames(members[[name]]) <- members$columns
  }
  structure(members, class = "bellmix")
}

# For a file with no header, the command stores stand-ins such as "x3 ", which match no name.
real_names <- function(model) {
  if (!any(grepl("^x[0-9]+ $", model$columns))) model$columns
}

shown_names <- function(model) {
  if (is.null(model$columns)) paste0("V", seq_len(NROW(model$means))) else model$columns
}

# The sizes, log-likelihood and criteria of a model on some rows and weights.
totals_on <- function(model, data, threads) {
  run("summarize", model = model, rows = data$rows, weights = data$weights, threads = threads)
}

fitted_model <- function(members, data, seed, threads) {
  new_model(c(members, totals_on(members, data, threads), seed = seed))
}

# R shares the caller's table with the model, so keeping it copies nothing.
with_data <- function(model, x, weights) {
  model[c("data", "weights")] <- list(x, weights)
  model
}

warn_unless_converged <- function(model) {
  if (!model$converged) {
    warn("convergence", "the fit did not converge; raise `max_iter` or `tol`, or try other starts")
  }
}
