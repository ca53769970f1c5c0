test_that("the table ranks every fit, and agrees with its models", {
  for (criterion in c("bic", "aic", "icl")) {
    x <- with_gaps(clusters(3))
    selection <- bellmix_select(x, c(4, 1:3), c("VVV", "tied"), criterion)
    table <- selection$table
    expect_setequal(paste(table$k, table$form), outer(1:4, c("full", "tied"), paste))
    expect_false(is.unsorted(table[[criterion]][is.na(table$flaw)]))
    expect_equal(vapply(selection$models, `[[`, 0, criterion), table[[criterion]])
    expect_identical(parameters(selection$best), parameters(selection$models[[1]]))
    expect_identical(predict(selection$best), predict(selection$models[[1]], x))
    expect_identical(summary(selection), summary(selection$best))
  }
})

test_that("it finds the number of clusters", {
  for (k in 2:4) expect_identical(ncol(bellmix_select(clusters(k, k), 1:5)$best$means), k)
})

test_that("weights and families reach the library", {
  x <- clusters(1, d = 4)
  expect_identical(nobs(bellmix_select(x, 3, weights = rep(2, 180))$best), 360)
  expect_gt(bellmix_select(x, 3, noise = TRUE)$best$noise_proportion, 0)
  expect_identical(bellmix_select(x, 3, df = 5)$best$df, rep(5, 3))
  expect_true("factor" %in% bellmix_select(x, 3, factors = 1)$table$form)
  expect_identical(nrow(bellmix_select(x, 2, "all")$table), 14L)
})

test_that("flawed fits are marked, and never chosen", {
  x <- cbind(clusters(1, k = 1, d = 1), flag = 0:1)
  selection <- bellmix_select(x, c(1, 2, 100), "diag")
  expect_identical(
    selection$table$flaw, c(NA, "repeated values in column \"flag\"", "more components than rows")
  )
  expect_null(selection$models[[3]])
  printed <- capture.output(print(selection))
  expect_identical(printed[1], "BIC chooses 1 component, diag covariance")
  expect_identical(trimws(gsub("-?[0-9]+[.][0-9]+| +", "", printed[4:6])), c("1*", "2!", "100-"))
  expect_refused(bellmix_select(x, 100, "diag"), "cannot choose a model for 60 rows")
  expect_refused(bellmix_select(x, 0:2), "`k` must be whole numbers of 1 or more")
})
