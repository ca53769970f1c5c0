bellmix <- function(x, k, covariance = if (is.null(factors)) "full" else "factor",
                    weights = NULL, noise = FALSE, df = NULL, factors = NULL,
                    algorithm = c("auto", "em"), restarts = 1, max_iter = NULL, tol = NULL,
                    reg_covar = NULL, seed = NULL, threads = getOption("bellmix.threads"),
                    keep_data = TRUE) {
  if (missing(k) || length(k) > 1 || length(covariance) > 1 || identical(covariance, "all")) {
    refuse("bellmix() takes one `k` and one `covariance`; bellmix_select() chooses among several")
  }
  keep_data <- as_flag(keep_data, "keep_data")
  plain <- as_choice(algorithm, "algorithm") == "em"
  data <- training_data(x, weights)
  options <- as_options(
    rownames(data$rows), noise, df, factors, restarts, max_iter, tol, reg_covar, seed
  )
  members <- run(
    "fit", rows = data$rows, weights = data$weights, k = as_whole(k, "k"),
    form = as_forms(covariance, nrow(data$rows)), plain = plain, options = options,
    threads = threads
  )
  collapse <- members$collapse_message
  members$collapse_message <- NULL
  model <- fitted_model(members, data, options$seed, threads)
  warn_unless_converged(model)
  if (!is.null(collapse)) warn("collapse", "%s", count_from_one(collapse))
  if (keep_data) with_data(model, x, weights) else model
}
