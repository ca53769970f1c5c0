fit <- bellmix(iris[1:4], 3, seed = 1)

test_that("frames, matrices, integers and vectors give one fit", {
  expect_identical(parameters(bellmix(as.matrix(iris[1:4]), 3, seed = 1)), parameters(fit))
  one <- bellmix(faithful$waiting, 2, seed = 1)
  expect_null(one$columns)
  expect_identical(parameters(bellmix(as.integer(faithful$waiting), 2, seed = 1)), parameters(one))
  expect_identical(c(bellmix(faithful["waiting"], 2, seed = 1)$means), c(one$means))
  expect_identical(predict(one, c(a = 80, b = 50)), 1:2)
})

test_that("columns are matched by name, or else by position", {
  wanted <- predict(fit, type = "prob")
  expect_identical(predict(fit, rev(iris), "prob"), wanted)
  expect_identical(predict(fit, as.matrix(iris[4:1]), "prob"), wanted)
  expect_identical(predict(fit, unname(as.matrix(iris[1:4])), "prob"), wanted)
  expect_equal(predict(fit, unlist(iris[60, 4:1]), "prob"), wanted[60, , drop = FALSE])
  expect_refused(predict(fit, iris[-2]), "`newdata` lacks the model's column \"Sepal.Width\"")
  expect_refused(predict(fit, cbind(iris, iris[1])), "more than one column \"Sepal.Length\"")
  expect_refused(predict(fit, matrix(1, 2, 3)), "the model has 4 columns, but `newdata` has 3")
})

test_that("no rows, and a column of bare NA, can be scored", {
  expect_identical(predict(fit, iris[0, ]), integer())
  expect_identical(dim(predict(fit, iris[0, ], "prob")), c(0L, 3L))
  expect_identical(predict(fit, iris[0, ], "density"), double())
  expect_identical(
    predict(fit, replace(iris, "Petal.Width", NA), "density"),
    predict(fit, replace(iris, "Petal.Width", NaN), "density")
  )
})

test_that("what is not a table of numbers is refused by name and place", {
  expect_refused(bellmix(iris, 3), "column \"Species\" of `x` has class factor")
  for (other in list(letters[1:3], c(TRUE, FALSE, NA), Sys.Date() + 1:3, I(diag(3)))) {
    expect_refused(bellmix(data.frame(a = 1:3, b = other), 1), "column \"b\" of `x` has class")
  }
  expect_refused(bellmix(as.matrix(iris), 3), "not \"matrix\" of type character")
  expect_refused(bellmix(iris$Species, 3), "not \"factor\"")
  expect_refused(bellmix(iris3, 3), "not \"array\"")
  expect_refused(bellmix(NULL, 3), "not \"NULL\"")
  expect_refused(bellmix(iris[0], 3), "`x` has no columns")
  expect_refused(bellmix(cbind(a = 1:3, a = 4:6), 1), "more than one column \"a\"")
  expect_refused(bellmix(cbind(a = 1:3, b = c(1, 2, -Inf)), 1), "row 3, column \"b\" of `x` is inf")
})

test_that("the library's messages count from 1, and leave names alone", {
  expect_refused(bellmix(cbind(1:9, NA), 1), "column 2 is missing in every row")
  expect_refused(bellmix(cbind(a = 1:9, "row 7" = NA), 1), "column \"row 7\" is missing")
})

test_that("bad arguments are refused by name", {
  refused <- function(message, ...) expect_refused(bellmix(faithful, ...), message)
  refused("`k` must be a whole number from 1 to 2147483647, not 2.5", 2.5)
  refused("bellmix_select() chooses among several", 1:3)
  refused("bellmix_select() chooses among several")
  refused("272", 300)
  refused("\"diagonal\" is not full, diag", 2, "diagonal")
  refused("\"V\" is not full, diag", 2, "V")
  refused("`covariance` must be a name", 2, NA)
  refused("`weights` must be one number for each of the 272 rows", 2, weights = 1:3)
  refused("the weight of row 2 is -1", 2, weights = c(1, -1, rep(1, 270)))
  refused("`noise` must be TRUE or FALSE, not NA", 2, noise = NA)
  refused("`df` must be", 2, df = -1)
  refused("factors must be fewer than columns", 2, factors = 2)
  refused("`algorithm` must be one of \"auto\", \"em\", not \"fast\"", 2, algorithm = "fast")
  refused("`reg_covar` must be a number of 0 or more", 2, reg_covar = -1)
  refused("`seed` must be", 2, seed = -1)
  refused("`threads` must be", 2, threads = 0)
  expect_refused(bellmix(airquality[1:3], 2, df = 4), "missing")
  expect_refused(predict(fit, data = iris), "unused argument: `data`")
  expect_refused(summary(fit, weights = 1:150), "`weights` go with `newdata`")
})

test_that("an edited model is used as it stands, and a broken one is refused", {
  edited <- function(name, value) replace(fit, name, list(value))
  wider <- edited("covariances", 4 * fit$covariances)
  expect_equal(predict(wider, type = "density"), rowSums(joint_densities(wider, iris[1:4])))
  expect_refused(predict(edited("covariances", -fit$covariances)), "covariance of component 1 is")
  expect_error(predict(edited("proportions", 1)), "`proportions` must have type double and length")
  expect_error(simulate(edited("means", NULL)), "`means` must be a matrix")
})

test_that("a model need not keep its rows", {
  bare <- bellmix(iris[1:4], 3, seed = 1, keep_data = FALSE)
  expect_refused(predict(bare), "give `newdata`")
  expect_identical(summary(bare), summary(fit))
})
