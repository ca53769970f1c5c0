# Tables as the library takes them: a matrix of doubles with each of the table's rows as a column.

# NULL unless every column has a name.
column_names <- function(x) {
  names <- if (length(dim(x)) == 2) colnames(x)
  if (!anyNA(names) && all(nzchar(names))) names
}

describe_column <- function(names, place) {
  if (is.null(names)) sprintf("column %d", place) else paste("column", listing(names[place]))
}

# A bare NA is logical, so such a column is taken as numbers that are all missing.
holds_numbers <- function(values) {
  is.numeric(values) || is.logical(values) && all(is.na(values))
}

frame_as_matrix <- function(x, name) {
  for (place in seq_along(x)) {
    if (!holds_numbers(x[[place]]) || NCOL(x[[place]]) != 1) {
      refuse(
        "%s of `%s` has class %s, and is not one column of numbers; leave it out or convert it",
        describe_column(column_names(x), place), name, class(x[[place]])[1]
      )
    }
  }
  matrix(unlist(lapply(x, as.double), use.names = FALSE), nrow(x), ncol(x))
}

as_rows <- function(x, name) {
  if (!is.data.frame(x) && !(holds_numbers(x) && length(dim(x)) <= 2)) {
    refuse(
      "`%s` must be a data frame, matrix or vector of numbers, not %s of type %s",
      name, listing(class(x)[1]), typeof(x)
    )
  }
  if (NCOL(x) == 0) refuse("`%s` has no columns", name)
  names <- column_names(x)
  rows <- if (is.data.frame(x)) {
    t(frame_as_matrix(x, name))
  } else {
    matrix(as.double(x), NCOL(x), NROW(x), byrow = TRUE)
  }
  if (any(is.infinite(rows))) {
    place <- which(is.infinite(rows), arr.ind = TRUE)[1, ]
    refuse("row %d, %s of `%s` is infinite", place[2], describe_column(names, place[1]), name)
  }
  rownames(rows) <- names
  rows
}

refuse_repeated <- function(names, wanted, name) {
  repeated <- intersect(names[duplicated(names)], wanted)
  if (length(repeated) > 0) refuse("`%s` has more than one column %s", name, listing(repeated))
}

# Leaves `x` as it is unless both it and the model have names.
match_columns <- function(x, wanted, name) {
  given <- column_names(x)
  if (is.null(wanted) || is.null(given) || identical(wanted, given)) return(x)
  absent <- setdiff(wanted, given)
  if (length(absent) > 0) refuse("`%s` lacks the model's column %s", name, listing(absent))
  refuse_repeated(given, wanted, name)
  if (is.data.frame(x)) x <- as.data.frame(x) # a data.table has its own rules for `[`
  x[, match(wanted, given), drop = FALSE]
}

# The rows of a table in the model's columns. A vector is one row, unless the model has one column.
rows_for <- function(model, x, name) {
  d <- NROW(model$means)
  if (d > 1 && is.vector(x) && holds_numbers(x)) x <- t(x)
  x <- match_columns(x, real_names(model), name)
  rows <- as_rows(x, name)
  if (nrow(rows) != d) refuse("the model has %d columns, but `%s` has %d", d, name, nrow(rows))
  rows
}

as_weights <- function(weights, rows) {
  if (!is.numeric(weights) || length(weights) != ncol(rows)) {
    refuse_argument(weights, "weights", sprintf("one number for each of the %d rows", ncol(rows)))
  }
  bad <- which(!is.finite(weights) | weights < 0)[1]
  if (!is.na(bad)) {
    refuse("the weight of row %d is %g; it must be finite and not negative", bad, weights[bad])
  }
  as.double(weights)
}

# The rows and weights of a table that is to be fitted.
training_data <- function(x, weights) {
  rows <- as_rows(x, "x")
  refuse_repeated(rownames(rows), rownames(rows), "x")
  weights <- optional(weights, as_weights, rows)
  nulls <- run("nulls", rows = rows, weights = weights)$nulls
  places <- which(nulls != 0)
  if (length(places) > 0) {
    columns <- vapply(places, describe_column, "", names = rownames(rows))
    warn(
      "null_value", paste(
        "`x` holds %s, far from the other values. That looks like a code for a missing value,",
        "but is fitted as a measurement. Replace it with NA."
      ), listing(sprintf("%.10g in %s", nulls[places], columns), quote = "")
    )
  }
  list(rows = rows, weights = weights)
}
