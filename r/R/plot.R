# Pictures in base graphics. The library gives the colours and the shapes.

ink <- "#222222"
most_in_legend <- 20

# Groups count from 0, and -1 is grey.
colour_of <- function(groups) {
  colours <- sprintf("#%06x", as.integer(run("colours")$colours))
  ifelse(groups < 0, "#999999", colours[groups %% length(colours) + 1])
}

plot.bellmix <- function(x, data = x$data, columns = NULL, contours = FALSE, color_by = NULL,
                         limits = NULL, weights = if (missing(data)) x$weights, max_points = 3000,
                         legend = "topright", main = NULL, ...) {
  legend <- as_legend(legend)
  scene <- new_scene(x, columns, contours)
  if (!is.null(data)) {
    scene <- add_rows(scene, data, weights, color_by, as_whole(max_points, "max_points", least = 0))
  } else if (!is.null(color_by) || !is.null(weights)) {
    refuse("`color_by` and `weights` go with `data`, which is not given")
  }
  scene <- add_limits(scene, limits)
  if (is.null(main)) main <- describe_model(x)
  m <- length(scene$columns)
  if (m > 2) {
    draw_grid(scene, legend, main, ...)
  } else {
    draw_panel(scene, 1, m, main = main, ...)
    draw_legend(scene, legend)
  }
  invisible(x)
}

draw_grid <- function(scene, legend, main, ...) {
  m <- length(scene$columns)
  before <- graphics::par(c("mfrow", "cex", "mex", "mar", "oma"))
  on.exit(graphics::par(before))
  graphics::par(mfrow = c(m, m), mar = rep(0.3, 4), oma = c(4, 4, 3, 1))
  label <- function(side, place) {
    graphics::axis(side)
    graphics::mtext(scene$names[place], side, line = 2.5, cex = graphics::par("cex"))
  }
  for (b in seq_len(m)) {
    for (a in seq_len(b)) {
      draw_panel(scene, a, b, xaxt = "n", yaxt = "n", ann = FALSE, ...)
      if (b == m) label(1, a)
      if (a == 1 && b > 1) label(2, b)
    }
    for (empty in seq_len(m - b)) graphics::plot.new()
    if (b == 1) draw_legend(scene, legend)
  }
  graphics::title(main, outer = TRUE)
}

# Opens a plot, with the caller's arguments in place of any defaults of the same names.
open_plot <- function(defaults, ...) {
  arguments <- utils::modifyList(c(defaults, list(x = NA, y = NA, type = "n")), list(...))
  do.call(graphics::plot.default, arguments, quote = TRUE)
}

# Shown column b against a or, if they are the same, its densities.
draw_panel <- function(scene, a, b, ...) {
  drawing <- run(
    "panel", model = scene$model, scene = scene, limits = scene$limits, axes = c(a, b) - 1
  )
  open_plot(list(
    xlim = scene$limits[, a], ylim = if (a == b) c(0, drawing$top) else scene$limits[, b],
    xlab = scene$names[a], ylab = if (a == b) "density" else scene$names[b], xaxs = "i", yaxs = "i"
  ), ...)
  if (a != b && scene$n_points > 0) {
    drawn <- seq_len(scene$n_points)
    colours <- faded(colour_of(scene$groups[drawn]), 0.6)
    graphics::points(scene$rows[a, drawn], scene$rows[b, drawn], pch = 16, cex = 0.7, col = colours)
  }
  draw_shapes(drawing$shapes, by_class = !is.null(scene$classes))
}

# Some devices, such as postscript(), have no partial transparency.
faded <- function(colours, alpha) {
  if (isFALSE(grDevices::dev.capabilities()$semiTransparency)) alpha <- 1
  grDevices::adjustcolor(colours, alpha)
}

draw_shapes <- function(shapes, by_class) {
  angles <- seq(0, 2 * pi, length.out = 121)
  turn <- cbind(1, cos(angles), sin(angles))
  below <- 0
  for (shape in shapes) {
    # Where the colours stand for classes, the components have none.
    colour <- if (by_class && shape$kind != "bars") "#555555" else colour_of(shape$index)
    x <- shape$x
    y <- shape$y
    last <- length(x)
    switch(shape$kind,
      bars = {
        graphics::rect(x[-last], below, x[-1], y[-last], col = faded(colour, 0.45), border = NA)
        below <- y[-last]
      },
      curve = graphics::lines(x, y, col = colour),
      ellipse = graphics::lines(turn %*% x, turn %*% y, col = colour, lwd = 1.5),
      mean = graphics::points(x, y, pch = 21, col = ink, bg = colour),
      graphics::lines(x, y, col = ink)
    )
  }
}

draw_legend <- function(scene, place) {
  if (is.null(place)) return()
  model <- scene$model
  if (is.null(scene$classes)) {
    texts <- sprintf("%d: %.1f%%", seq_along(model$proportions), 100 * model$proportions)
    grey <- if (!is.null(model$noise_box)) sprintf("noise: %.1f%%", 100 * model$noise_proportion)
  } else {
    texts <- scene$classes
    grey <- if (any(scene$groups < 0)) "unknown"
  }
  shown <- utils::head(texts, most_in_legend)
  more <- if (length(texts) > length(shown)) sprintf("and %d more", length(texts) - length(shown))
  colours <- c(colour_of(seq_along(shown) - 1), rep(NA, length(more)), colour_of(-1))
  texts <- c(shown, more, grey)
  graphics::legend(place, legend = texts, col = colours, pch = 16, bty = "n", xpd = NA)
}
