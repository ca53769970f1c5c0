test_that("models pass through our files unchanged", {
  for (model in some_models()) {
    for (ending in c(".bmx", ".json")) {
      file <- tempfile(fileext = ending)
      write_bellmix(model, file)
      loaded <- read_bellmix(file)
      expect_identical(parameters(loaded), parameters(model))
      expect_identical(predict(loaded, model$data, "prob"), predict(model, type = "prob"))
    }
  }
})

test_that("each format is the one asked for", {
  model <- bellmix(faithful, 2, "diag", seed = 1)
  file <- tempfile()
  starts <- list(
    bmx = c(0x89, 0x42), json = 0x7b, kaldi = c(0, 0x42), "kaldi-text" = 0x3c, yael = c(2, 0, 0, 0)
  )
  for (format in names(starts)) {
    write_bellmix(model, file, format)
    expect_identical(readBin(file, "raw", length(starts[[format]])), as.raw(starts[[format]]))
    expect_equal(c(read_bellmix(file)$means), c(model$means), tolerance = 1e-6)
  }
})

test_that("a file keeps names in any encoding, and determinants that were given", {
  names <- c(iconv("l\u00e4nge", "UTF-8", "latin1"), "\u91cd\u3055 (g)")
  model <- bellmix(setNames(faithful, names), 2, seed = 1)
  file <- tempfile()
  write_bellmix(model, file)
  expect_identical(read_bellmix(file)$columns, enc2utf8(names))
  expect_null(read_bellmix(file)$log_determinants)
  model$log_determinants <- c(1, 2)
  write_bellmix(model, file)
  expect_identical(read_bellmix(file)$log_determinants, c(1, 2))
})

test_that("a model from a file needs rows for its likelihood", {
  model <- bellmix(faithful, 2, seed = 1)
  file <- tempfile()
  write_bellmix(model, file)
  loaded <- read_bellmix(file)
  expect_output(print(loaded), "^2 components, full covariance \\(VVV\\), 11 free parameters$")
  expect_refused(BIC(loaded), "use logLik(model, newdata)")
  expect_refused(nobs(loaded), "does not record")
  expect_identical(BIC(logLik(loaded, faithful)), BIC(model))
})

test_that("bad files are refused, by their own names", {
  file <- tempfile("row 1 ")
  expect_refused(read_bellmix(file), paste("cannot read", file))
  write_bellmix(bellmix(faithful, 1), file)
  writeBin(readBin(file, "raw", 60), file)
  expect_refused(read_bellmix(file), "cut short")
  expect_refused(write_bellmix(bellmix(faithful, 1), file.path(file, "below")), "cannot write")
  expect_refused(write_bellmix(faithful, file), "`model` must be a bellmix model")
  expect_refused(read_bellmix(NA), "`file` must be")
})

test_that("objects survive saveRDS()", {
  file <- tempfile()
  models <- some_models()
  saveRDS(models, file)
  expect_identical(readRDS(file), models)
  expect_identical(lapply(readRDS(file), predict), lapply(models, predict))
})

# Saved by version 0.1.0, and never to be made again: `models` from some_models(), their
# `log_densities`, and a `selection` for faithful.
test_that("objects that an earlier version saved still work", {
  saved <- readRDS(test_path("samples", "0.1.0.rds"))
  expect_equal(lapply(saved$models, predict, type = "log_density"), saved$log_densities)
  for (model in saved$models) {
    expect_equal(BIC(model), summary(model, model$data)$bic)
    expect_output(print(summary(model)), "180 rows")
  }
  expect_output(print(saved$selection), "BIC chooses 3 components, tied covariance")
})
