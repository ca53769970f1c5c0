test_that("set.seed() decides fits, selections and draws", {
  x <- clusters(1)
  for (draw in list(
    function() bellmix(x, 6, "diag", algorithm = "em")$means,
    function() bellmix_select(x, 2, "diag")$best,
    function() simulate(bellmix(x, 1, seed = 1), 5)
  )) {
    set.seed(7)
    first <- draw()
    expect_false(identical(draw(), first))
    set.seed(7)
    expect_identical(draw(), first)
  }
})

test_that("a fit's seed repeats it, and leaves R's generator alone", {
  x <- clusters(1)
  fit <- bellmix(x, 6, "diag", algorithm = "em")
  state <- .Random.seed
  expect_identical(bellmix(x, 6, "diag", algorithm = "em", seed = fit$seed), fit)
  expect_identical(simulate(fit, 3, seed = 2), simulate(fit, 3, seed = 2))
  expect_identical(.Random.seed, state)
})

test_that("the options reach the library", {
  x <- clusters(2)
  plain <- function(...) bellmix(x, 6, "diag", algorithm = "em", seed = 1, ...)
  expect_gt(plain(restarts = 20)$log_likelihood, plain()$log_likelihood)
  expect_gt(plain(tol = 1e-5, max_iter = 1000)$n_iter, plain()$n_iter)
  expect_equal(bellmix(x, 1, "diag", reg_covar = 2)$covariances[, 1], diag(cov(x)) * 179 / 180 + 2)
  expect_identical(bellmix(x, 2, df = 4)$df, c(4, 4))
})

test_that("a fit that runs out of iterations warns", {
  expect_warning(
    fit <- bellmix(faithful, 4, max_iter = 2, seed = 1), class = "bellmix_convergence_warning"
  )
  expect_false(fit$converged)
  expect_output(print(fit), "did not converge")
  expect_warning(
    bellmix_select(faithful, 4, "full", max_iter = 1, seed = 1),
    class = "bellmix_convergence_warning"
  )
})

test_that("a collapse warns, and names the component from 1", {
  x <- rbind(clusters(1, k = 1), matrix(20, 30, 3))
  expect_warning(
    fit <- bellmix(x, 2), "component 2 has collapsed onto 30 copies of one row",
    class = "bellmix_collapse_warning"
  )
  expect_identical(fit$collapsed, c(FALSE, TRUE))
  expect_output(print(fit), "Collapsed components: 2")
})

test_that("a code for missing values warns", {
  x <- clusters(1)
  x[1:9, "b"] <- -999
  expect_warning(bellmix(x, 1), "-999 in column \"b\"", class = "bellmix_null_value_warning")
})
