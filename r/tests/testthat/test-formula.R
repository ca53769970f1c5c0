test_that("every form scores by the formula, with missing values and without", {
  for (seed in seq_along(forms)) {
    k <- 1 + seed %% 3
    x <- clusters(seed, k, d = 1 + seed %% 4)
    if (seed %% 2 == 0) x <- with_gaps(x)
    expect_formula(bellmix(x, k, forms[seed]), x)
  }
})

test_that("so do noise, Student's t and factors", {
  x <- clusters(20, d = 4)
  expect_formula(bellmix(x, 3, df = "auto"), x)
  expect_formula(bellmix(x, 3, "diag", df = 3), x)
  expect_formula(bellmix(x, 3, factors = 2), x)
  x[1:3, ] <- x[1:3, ] * c(40, -60, 80)
  noisy <- bellmix(x, 3, noise = TRUE)
  expect_formula(noisy, x)
  expect_identical(predict(noisy)[1:3], rep(0L, 3))
  expect_identical(colnames(predict(noisy, type = "prob")), c("1", "2", "3", "noise"))
})

test_that("one component has the weighted mean and covariance", {
  for (seed in 1:5) {
    x <- clusters(seed, d = seed)
    weights <- rpois(nrow(x), 2)
    fit <- bellmix(x, 1, weights = weights)
    wanted <- cov.wt(x, weights, method = "ML")
    expect_equal(fit$means[, 1], wanted$center, tolerance = 1e-12)
    expect_equal(c(fit$covariances), c(wanted$cov), tolerance = 1e-12)
    expect_equal(nobs(fit), sum(weights))
  }
})

test_that("a weight is that many copies of a row", {
  for (seed in 1:5) {
    x <- with_gaps(clusters(seed))
    weights <- rpois(nrow(x), 2)
    copies <- x[rep(seq_len(nrow(x)), weights), ]
    fit <- bellmix(x, 2, "tied", weights)
    expect_equal(logLik(fit, copies), logLik(fit), tolerance = 1e-12)
    expect_identical(logLik(fit, x, weights), logLik(fit))
  }
})

test_that("weights that cannot be counts give no criteria", {
  fit <- bellmix(faithful, 2, weights = rep(1 / 272, 272), seed = 1)
  expect_identical(c(BIC(fit), AIC(fit), fit$bic), rep(NA_real_, 3))
  expect_equal(as.numeric(logLik(fit)), mean(predict(fit, type = "log_density")))
})

test_that("a column's unit and offset change no label", {
  for (seed in 1:5) {
    x <- clusters(seed)
    moved <- sweep(sweep(x, 2, c(1e-6, 1, 1e6), "*"), 2, c(0, 1e4, 0), "+")
    expect_identical(predict(bellmix(moved, 3, seed = seed)), predict(bellmix(x, 3, seed = seed)))
  }
})

test_that("drawn rows have their components' proportions, means and covariances", {
  fit <- bellmix(clusters(1), 3)
  n <- 70000
  rows <- simulate(fit, n)
  expect_named(rows, c("a", "b", "c"))
  expect_identical(anyDuplicated(rows$a), 0L)
  component <- attr(rows, "component")
  expect_lt(max(abs(tabulate(component) / n - fit$proportions)), 4 * sqrt(0.25 / n))
  for (j in 1:3) {
    own <- as.matrix(rows[component == j, ])
    white <- sweep(own, 2, fit$means[, j]) %*% solve(chol(fit$covariances[, , j]))
    expect_lt(max(abs(colMeans(white))), 4 / sqrt(nrow(own)))
    expect_lt(max(abs(cov(white) - diag(3))), 4 * sqrt(2 / nrow(own)))
  }
  expect_identical(dim(simulate(fit, 0)), c(0L, 3L))
})
