# The arguments of what `code` draws, in lists named for the graphics engine's routines.
drawn <- function(code) {
  pdf(NULL)
  on.exit(dev.off())
  dev.control("enable")
  force(code)
  steps <- lapply(recordPlot()[[1]], function(step) as.list(step[[2]]))
  steps <- Filter(function(step) inherits(step[[1]], "NativeSymbolInfo"), steps)
  split(lapply(steps, `[`, -1), vapply(steps, function(step) step[[1]]$name, ""))
}

# The x and y of each set of points ("p") or line ("l").
traces <- function(picture, type) {
  chosen <- Filter(function(step) step[[2]] == type, picture$C_plotXY)
  lapply(chosen, function(step) cbind(step[[1]]$x, step[[1]]$y))
}

texts <- function(picture) unlist(lapply(picture$C_text, `[[`, 2))

fit <- bellmix(faithful, 2, seed = 1)

test_that("two columns show the rows, and ellipses that hold 95%", {
  picture <- drawn(plot(fit))
  points <- traces(picture, "p")[[1]]
  expect_identical(sort(paste(points[, 1], points[, 2])), sort(do.call(paste, faithful)))
  ellipses <- traces(picture, "l")
  expect_length(ellipses, 2)
  for (j in 1:2) {
    distances <- lapply(ellipses, mahalanobis, fit$means[, j], fit$covariances[, , j])
    expect_true(any(vapply(distances, function(q) all(abs(q - qchisq(0.95, 2)) < 1e-3), NA)))
  }
  expect_identical(texts(picture), c("1: 64.4%", "2: 35.6%"))
})

test_that("one column shows a histogram of area 1, under the density", {
  one <- bellmix(faithful$waiting, 2, seed = 1)
  picture <- drawn(plot(one, legend = NULL))
  areas <- vapply(picture$C_rect, function(r) sum((r[[3]] - r[[1]]) * (r[[4]] - r[[2]])), 0)
  expect_equal(areas, one$sizes / 272)
  curve <- traces(picture, "l")[[3]]
  expect_equal(curve[, 2], predict(one, curve[, 1], "density"), tolerance = 1e-6)
})

test_that("more columns give a grid, and leave the settings and the generator as they were", {
  for (model in some_models()) {
    state <- .Random.seed
    picture <- drawn({
      before <- par("mfrow", "mar", "oma", "cex")
      plot(model, contours = TRUE)
      expect_identical(par(names(before)), before)
    })
    expect_length(picture$C_plot_new, 9)
    expect_identical(.Random.seed, state)
  }
})

test_that("the options choose the rows, classes and axes", {
  n_points <- function(...) nrow(traces(drawn(plot(fit, ...)), "p")[[1]])
  expect_identical(n_points(max_points = 50), 50L)
  expect_identical(n_points(weights = rep(0:1, 136)), 136L)
  expect_length(traces(drawn(plot(fit, NULL, legend = NULL)), "p"), 2) # the means alone
  classed <- cbind(faithful, kind = c("a", "b", NA, "a"))
  expect_identical(texts(drawn(plot(fit, classed, color_by = "kind"))), c("a", "b", "unknown"))
  unnamed <- bellmix(unname(as.matrix(faithful)), 2)
  expect_length(texts(drawn(plot(unnamed, classed, color_by = "kind"))), 3)
  drawn({
    plot(fit, columns = 2:1, limits = list(waiting = c(0, 100), eruptions = c(1, NA)), xlab = "x")
    expect_identical(par("usr")[1:3], c(0, 100, 1))
  })
  expect_refused(plot(fit, columns = "depth"), "`columns` names \"depth\", which the model lacks")
  expect_refused(plot(fit, legend = FALSE), "`legend` must be a place")
  expect_refused(plot(fit, columns = 3), "numbers from 1 to 2, not 3")
  expect_refused(plot(fit, color_by = "kind"), "`color_by` must be a column of `data`")
  expect_refused(plot(fit, limits = list(waiting = 2:1)), "the limits of waiting are 2 and 1")
})

test_that("a selection shows a line for each form, and a ring on the choice", {
  selection <- bellmix_select(faithful, 1:4, c("full", "tied"), seed = 1)
  picture <- drawn(plot(selection))
  full <- selection$table[selection$table$form == "full", ]
  expect_identical(traces(picture, "l")[[1]], cbind(1:4, full$bic[order(full$k)]))
  expect_identical(traces(picture, "p")[[2]], cbind(3, selection$table$bic[1]))
  expect_identical(texts(picture), c("full", "tied"))
})
