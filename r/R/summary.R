describe_model <- function(model) {
  k <- ncol(model$means)
  paste0(
    k, if (!is.null(model$df)) " Student-t", ngettext(k, " component", " components"),
    if (!is.null(model$noise_box)) " and noise", ", ", model$form, " covariance"
  )
}

# The totals on `newdata` or, without it, those of the fit. A model from a file has none.
totals_for <- function(model, newdata, weights, threads) {
  if (is.null(newdata)) {
    if (!is.null(weights)) refuse("`weights` go with `newdata`, which is not given")
    fields <- c("sizes", "noise_size", "n_obs", "log_likelihood", "bic", "aic", "icl")
    return(unclass(model)[intersect(fields, names(model))])
  }
  rows <- rows_for(model, newdata, "newdata")
  totals_on(model, list(rows = rows, weights = optional(weights, as_weights, rows)), threads)
}

# Each table in the library's text follows a blank line, and starts by numbering components from 0.
number_components_from_one <- function(lines) {
  heads <- which(startsWith(lines, "component ") & c(FALSE, utils::head(lines, -1) == ""))
  places <- gregexpr(" +[0-9]+", lines[heads])
  regmatches(lines[heads], places) <- lapply(regmatches(lines[heads], places), function(cells) {
    sprintf("%*d", nchar(cells), as.integer(cells) + 1L)
  })
  lines
}

summary.bellmix <- function(object, newdata = NULL, weights = NULL,
                            threads = getOption("bellmix.threads"), ...) {
  refuse_extra(...)
  totals <- totals_for(object, newdata, weights, threads)
  text <- run("summary_text", model = object, totals = totals, names = shown_names(object))$text
  lines <- number_components_from_one(strsplit(text, "\n", fixed = TRUE)[[1]])
  structure(
    c(totals, list(n_parameters = object$n_parameters, text = lines)),
    class = "bellmix_summary"
  )
}

print.bellmix_summary <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

print.bellmix <- function(x, ...) {
  text <- summary(x)$text
  writeLines(c(
    text[seq_len(match("", text) - 1)],
    if (isFALSE(x$converged)) "The fit did not converge.",
    if (any(x$collapsed)) paste("Collapsed components:", listing(which(x$collapsed), quote = ""))
  ))
  invisible(x)
}

logLik.bellmix <- function(object, newdata = NULL, weights = NULL,
                           threads = getOption("bellmix.threads"), ...) {
  refuse_extra(...)
  totals <- totals_for(object, newdata, weights, threads)
  if (length(totals) == 0) {
    refuse("a model from a file has no log-likelihood of its own; use logLik(model, newdata)")
  }
  # Weights that cannot be counts give no criteria, and so BIC() and AIC() must give NA too.
  df <- if (is.na(totals$bic)) NA_real_ else object$n_parameters
  structure(totals$log_likelihood, df = df, nobs = totals$n_obs, class = "logLik")
}

nobs.bellmix <- function(object, ...) {
  if (is.null(object$n_obs)) refuse("a model from a file does not record its number of rows")
  object$n_obs
}
