predict.bellmix <- function(object, newdata, type = c("class", "prob", "density", "log_density"),
                            threads = getOption("bellmix.threads"), ...) {
  refuse_extra(...)
  type <- as_choice(type, "type")
  if (missing(newdata)) {
    newdata <- object$data
    if (is.null(newdata)) refuse("this model keeps no rows, so give `newdata`")
  }
  rows <- rows_for(object, newdata, "newdata")
  evaluate <- function(...) run("evaluate", model = object, rows = rows, threads = threads, ...)
  switch(type,
    class = evaluate(labels = TRUE)$labels,
    prob = as_probabilities(object, evaluate(probabilities = TRUE)$probabilities),
    density = exp(evaluate(log_density = TRUE)$log_density),
    log_density = evaluate(log_density = TRUE)$log_density
  )
}

# A noise component has what the others leave.
as_probabilities <- function(model, values) {
  k <- ncol(model$means)
  probabilities <- matrix(values, ncol = k, byrow = TRUE, dimnames = list(NULL, seq_len(k)))
  if (is.null(model$noise_box)) return(probabilities)
  cbind(probabilities, noise = pmax(1 - rowSums(probabilities), 0))
}

simulate.bellmix <- function(object, nsim = 1, seed = NULL, ...) {
  refuse_extra(...)
  nsim <- as_whole(nsim, "nsim", least = 0)
  seed <- as_seed(seed)
  drawn <- run("sample", model = object, n = nsim, seed = seed)
  names <- shown_names(object)
  rows <- matrix(drawn$rows, ncol = length(names), byrow = TRUE, dimnames = list(NULL, names))
  structure(as.data.frame(rows), component = drawn$labels, seed = seed)
}
