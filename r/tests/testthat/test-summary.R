test_that("a summary numbers components from 1, in line with their columns", {
  x <- cbind(component = clusters(1, k = 11, d = 1)[, 1])
  text <- summary(bellmix(x, 11, "tied"))$text
  heads <- which(text == "") + 1
  expect_gt(length(heads), 1)
  expect_equal(scan(text = sub("component", "", text[heads]), quiet = TRUE), 1:11)
  expect_identical(nchar(text[heads]), nchar(text[heads + 1]))
})

test_that("a summary shows the fit's numbers, or those of other rows", {
  fit <- bellmix(faithful, 2, seed = 1)
  expect_identical(capture.output(print(fit)), c(
    "2 components, full covariance (VVV), 11 free parameters",
    "272 rows, log-likelihood -1130.26",
    sprintf("BIC %.2f, ICL %.2f; lower is better", BIC(fit), fit$icl)
  ))
  expect_output(print(summary(fit)), "size +175 +97\n.*\nwaiting +79.97 +6.00 +54.48 +5.80")
  expect_identical(summary(fit, faithful), summary(fit))
  expect_equal(summary(fit, faithful[1:10, ], rep(3, 10))$sizes, 3 * tabulate(predict(fit)[1:10]))
})
