bellmix_select <- function(x, k = 1:9, covariance = NULL, criterion = c("bic", "aic", "icl"),
                           weights = NULL, noise = FALSE, df = NULL, factors = NULL,
                           restarts = 1, max_iter = NULL, tol = NULL, reg_covar = NULL,
                           seed = NULL, threads = getOption("bellmix.threads"), keep_data = TRUE) {
  if (!are_whole(k, 1, .Machine$integer.max)) refuse_argument(k, "k", "whole numbers of 1 or more")
  if (is.null(covariance)) {
    covariance <- c("full", "diag", "tied", "spherical", if (!is.null(factors)) "factor")
  }
  keep_data <- as_flag(keep_data, "keep_data")
  criterion <- as_choice(criterion, "criterion")
  data <- training_data(x, weights)
  columns <- rownames(data$rows)
  options <- as_options(columns, noise, df, factors, restarts, max_iter, tol, reg_covar, seed)
  candidates <- run(
    "select", rows = data$rows, weights = data$weights, k = as.double(unique(k)),
    forms = as_forms(covariance, nrow(data$rows)),
    criterion = c(bic = 0, aic = 1, icl = 2)[[criterion]], options = options, threads = threads
  )$candidates

  models <- lapply(candidates, function(candidate) {
    optional(candidate$model, fitted_model, data, options$seed, threads)
  })
  best <- if (keep_data) with_data(models[[1]], x, weights) else models[[1]]
  warn_unless_converged(best)
  table <- tabulate_candidates(candidates, columns)
  structure(
    list(best = best, table = table, models = models, criterion = criterion),
    class = "bellmix_selection"
  )
}

tabulate_candidates <- function(candidates, columns) {
  fields <- c("k", "form", "bic", "aic", "icl", "log_likelihood", "n_parameters", "converged")
  table <- as.data.frame(sapply(fields, function(field) {
    unlist(lapply(candidates, `[[`, field))
  }, simplify = FALSE))
  table$k <- as.integer(table$k)
  table$flaw <- vapply(candidates, function(candidate) {
    repeated <- paste("repeated values in", describe_column(columns, candidate$column))
    c(NA, repeated, "too few rows", "more components than rows")[candidate$flaw + 1]
  }, "")
  table
}

# A matrix of `values`, which go with the table's rows, by k and form.
as_grid <- function(table, values) {
  forms <- unique(table$form)
  forms <- forms[order(run("forms", forms = forms)$numbers)]
  tapply(values, list(k = table$k, form = factor(table$form, forms)), identity)
}

describe_choice <- function(selection) {
  paste(toupper(selection$criterion), "chooses", describe_model(selection$best))
}

print.bellmix_selection <- function(x, ...) {
  values <- x$table[[x$criterion]]
  flawed <- !is.na(x$table$flaw) & !is.na(values)
  marks <- c("*", ifelse(flawed, "!", " ")[-1])
  cells <- paste0(ifelse(is.na(values), "-", sprintf("%.2f", values)), marks)
  writeLines(describe_choice(x))
  print(as_grid(x$table, cells), quote = FALSE, right = TRUE)
  collapsed <- if (any(flawed)) "; ! collapsed on repeated values or too few rows, so never chosen"
  writeLines(paste0("Lower is better. * chosen", collapsed))
  invisible(x)
}

summary.bellmix_selection <- function(object, ...) {
  summary(object$best, ...)
}
