# The textbook's formulas, and seeded tables to try them on.

forms <- c(
  "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"
)

covariance_of <- function(model, j) {
  d <- nrow(model$means)
  stored <- model$covariances
  if (model$form == "tied") return(stored)
  own <- switch(max(length(dim(stored)), 1),
    diag(stored[j], d), diag(stored[, j], d), matrix(stored[, , j], d)
  )
  if (is.null(model$loadings)) own else own + tcrossprod(matrix(model$loadings[, , j], d))
}

# Of one row, by the columns that it has.
component_density <- function(model, j, row) {
  seen <- !is.na(row)
  d <- sum(seen)
  if (d == 0) return(1)
  covariance <- covariance_of(model, j)[seen, seen, drop = FALSE]
  q <- mahalanobis(row[seen], model$means[seen, j], covariance)
  if (is.null(model$df)) return(exp(-q / 2) / sqrt(det(2 * pi * covariance)))
  df <- model$df[j]
  exp(lgamma((df + d) / 2) - lgamma(df / 2)) / sqrt(det(df * pi * covariance)) *
    (1 + q / df)^(-(df + d) / 2)
}

# A column for each component, and a last one for any noise.
joint_densities <- function(model, x) {
  each <- apply(as.matrix(x), 1, simplify = FALSE, function(row) {
    own <- vapply(seq_along(model$proportions), component_density, 0, model = model, row = row)
    sides <- (model$noise_box[, 2] - model$noise_box[, 1])[!is.na(row)]
    c(model$proportions * own, if (!is.null(model$noise_box)) model$noise_proportion / prod(sides))
  })
  unname(do.call(rbind, each))
}

expect_formula <- function(model, x) {
  joint <- joint_densities(model, x)
  density <- rowSums(joint)
  k <- length(model$proportions)
  close <- function(ours, theirs) testthat::expect_equal(ours, theirs, tolerance = 1e-10)
  close(predict(model, x, "density"), density)
  close(predict(model, x, "log_density"), log(density))
  close(unname(predict(model, x, "prob")), joint / density)
  testthat::expect_identical(predict(model, x), max.col(joint, "first") %% (k + 1L))
  close(model$log_likelihood, sum(log(density)))
  close(model$sizes, tabulate(max.col(joint, "first"), k))
  close(c(BIC(model), AIC(model)), c(model$bic, model$aic))
  close(model$bic, model$n_parameters * log(nrow(x)) - 2 * sum(log(density)))
  close(model$icl, model$bic - 2 * sum(log(apply(joint / density, 1, max))))
}

# k clusters of 60 rows, whose columns are correlated and have their own units.
clusters <- function(seed, k = 3, d = 3) {
  set.seed(seed)
  x <- do.call(rbind, lapply(seq_len(k), function(j) {
    matrix(rnorm(60 * d), 60) %*% (diag(d) + runif(d * d, -0.3, 0.3)) + 5 * j
  }))
  x <- sweep(x, 2, 2^runif(d, -1, 1), "*")
  colnames(x) <- letters[seq_len(d)]
  x
}

with_gaps <- function(x) {
  replace(x, runif(length(x)) < 0.1, NA)
}

parameters <- function(model) {
  unclass(model)[c(
    "form", "columns", "proportions", "means", "covariances", "loadings", "df", "fixed_df",
    "noise_proportion", "noise_box", "reg_covar", "n_parameters"
  )]
}

# One of each kind.
some_models <- function() {
  x <- clusters(1)
  list(
    full = bellmix(x, 3, seed = 1),
    spherical = bellmix(unname(x), 2, "spherical", seed = 1),
    noise = bellmix(x, 3, "VEI", noise = TRUE, seed = 1),
    student = bellmix(x, 3, "tied", df = 4, seed = 1),
    factor = bellmix(x, 3, factors = 1, seed = 1)
  )
}

expect_refused <- function(code, message) {
  testthat::expect_error(code, message, fixed = TRUE, class = "bellmix_error")
}
