# The criterion against k, with a line for each form. Collapsed fits are hollow.

plot.bellmix_selection <- function(x, legend = "topright", ...) {
  legend <- as_legend(legend)
  values <- x$table[[x$criterion]]
  flawed <- !is.na(x$table$flaw)
  sound <- as_grid(x$table, replace(values, flawed, NA))
  counts <- as.numeric(rownames(sound))
  forms <- run("forms", forms = colnames(sound))$numbers
  colours <- colour_of(forms)
  symbols <- 21 + forms %% 4
  open_plot(list(
    xlim = range(counts) + c(-0.45, 0.45), ylim = range(sound, na.rm = TRUE), xaxt = "n",
    xlab = "number of components", ylab = paste(toupper(x$criterion), "(lower is better)"),
    main = describe_choice(x)
  ), ...)
  graphics::axis(1, counts)
  for (form in seq_along(forms)) graphics::lines(counts, sound[, form], col = colours[form])
  own <- match(x$table$form, colnames(sound))
  fills <- ifelse(flawed, "white", colours[own])
  graphics::points(x$table$k, values, pch = symbols[own], col = colours[own], bg = fills)
  graphics::points(x$table$k[1], values[1], cex = 2.5, col = ink)
  if (!is.null(legend)) {
    graphics::legend(
      legend, legend = colnames(sound), col = colours, pt.bg = colours, pch = symbols, bty = "n",
      ncol = 1 + length(forms) %/% 6
    )
  }
  invisible(x)
}
