# Checks of arguments. Each returns its value as the C code takes it.

optional <- function(value, check, ...) {
  if (!is.null(value)) check(value, ...)
}

refuse_argument <- function(value, name, wanted) {
  given <- if (is.atomic(value) && length(value) <= 5 && !is.object(value)) {
    deparse1(value, control = NULL)
  } else {
    sprintf("an object of class %s and length %.0f", class(value)[1], length(value))
  }
  refuse("`%s` must be %s, not %s", name, wanted, given)
}

are_whole <- function(values, least, most) {
  is.numeric(values) && length(values) > 0 && !anyNA(values) &&
    all(values >= least & values <= most & values == round(values))
}

as_whole <- function(value, name, least = 1, most = .Machine$integer.max) {
  if (length(value) != 1 || !are_whole(value, least, most)) {
    refuse_argument(value, name, sprintf("a whole number from %.0f to %.0f", least, most))
  }
  as.double(value)
}

is_number <- function(value) {
  is.numeric(value) && length(value) == 1 && is.finite(value)
}

as_amount <- function(value, name) {
  if (!is_number(value) || value < 0) refuse_argument(value, name, "a number of 0 or more")
  as.double(value)
}

as_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) refuse_argument(value, name, "TRUE or FALSE")
  value
}

is_string <- function(value) {
  is.character(value) && length(value) == 1 && !is.na(value) && nzchar(value)
}

# As match.arg(), but its error names the argument.
as_choice <- function(value, name) {
  choices <- eval(formals(sys.function(sys.parent()))[[name]])
  if (identical(value, choices)) return(choices[1])
  place <- if (is_string(value)) pmatch(value, choices) else NA
  if (is.na(place)) refuse_argument(value, name, paste("one of", listing(choices, most = Inf)))
  choices[place]
}

# With no seed, one is drawn from R's generator, so that set.seed() decides it.
as_seed <- function(seed) {
  if (is.null(seed)) seed <- sample.int(.Machine$integer.max, 1)
  as_whole(seed, "seed", least = 0, most = 2^53)
}

as_legend <- function(value) {
  if (!is.null(value) && !is_string(value)) {
    refuse_argument(value, "legend", "a place such as \"topleft\", or NULL")
  }
  value
}

as_model <- function(value, name) {
  if (!inherits(value, "bellmix")) {
    refuse_argument(value, name, "a bellmix model, such as a selection's `best`")
  }
  value
}

# A method must take `...`, which would otherwise swallow a misspelt argument.
refuse_extra <- function(...) {
  if (...length() > 0) {
    given <- eval(substitute(alist(...)))
    labels <- vapply(given, deparse1, "")
    labels[nzchar(names(given))] <- names(given)[nzchar(names(given))]
    refuse("unused argument: %s", listing(labels, quote = "`"))
  }
}

# The library's numbers for the covariance forms.
as_forms <- function(forms, n_columns) {
  if (!is.character(forms) || length(forms) == 0 || anyNA(forms)) {
    refuse_argument(forms, "covariance", "a name such as \"full\" or \"VEV\"")
  }
  if (n_columns == 1) {
    forms[forms == "E"] <- "tied"
    forms[forms == "V"] <- "full"
  }
  found <- run("forms", forms = forms[forms != "all"])
  c(found$numbers, if ("all" %in% forms) seq_len(found$n_forms) - 1)
}

# The options that fitting and selecting share.
as_options <- function(columns, noise, df, factors, restarts, max_iter, tol, reg_covar, seed) {
  estimate_df <- identical(df, "auto")
  if (!is.null(df) && !estimate_df && !(is_number(df) && df > 0)) {
    refuse_argument(df, "df", "NULL, \"auto\" or a number above 0")
  }
  list(
    columns = columns,
    noise = as_flag(noise, "noise"),
    estimate_df = estimate_df,
    df = if (is.numeric(df)) as.double(df),
    factors = optional(factors, as_whole, "factors"),
    restarts = as_whole(restarts, "restarts"),
    max_iter = optional(max_iter, as_whole, "max_iter"),
    tol = optional(tol, as_amount, "tol"),
    reg_covar = optional(reg_covar, as_amount, "reg_covar"),
    seed = as_seed(seed)
  )
}
