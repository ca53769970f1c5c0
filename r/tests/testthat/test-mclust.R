test_that("the choices are those that mclust's vignette prints", {
  skip_if_not_installed("mclust")
  expect_choice <- function(x, forms, k, form, log_likelihood, df, bic) {
    best <- bellmix_select(x, covariance = forms, seed = 1)$best
    expect_identical(list(ncol(best$means), best$form, best$n_parameters), list(k, form, df))
    # mclust stops a little short of the optimum, and its BIC has the other sign.
    expect_true(best$log_likelihood > log_likelihood - 5e-4)
    expect_true(best$log_likelihood < log_likelihood + 0.02)
    expect_lt(abs(BIC(best) + bic), 0.04)
  }
  expect_choice(faithful, "all", 3L, "tied", -1126.326, 11, -2314.316)
  expect_choice(mclust::acidity, c("E", "V"), 2L, "tied", -185.9493, 4, -392.0723)
})

test_that("every form has mclust's number of parameters, and its EM finds no more to gain", {
  skip_if_not_installed("mclust")
  x <- as.matrix(iris[1:4])
  for (form in forms) {
    fit <- bellmix(x, 3, form, seed = 1)
    expect_equal(fit$n_parameters, mclust::nMclustParams(form, d = 4, G = 3))
    me <- getExportedValue("mclust", paste0("me", form))
    expect_lt(me(x, predict(fit, type = "prob"))$loglik - fit$log_likelihood, 0.01)
  }
})
