# What a picture of a model shows: some columns, a sample of rows, and the limits of the axes.
# Here columns and groups count from 0, as in the library, and the group -1 is noise or no class.

usual_shown <- 6
most_shown <- 12
most_classes <- 48
histogram_rows <- 200000

find_columns <- function(model, columns, name) {
  names <- shown_names(model)
  if (is.character(columns) && length(columns) > 0) {
    absent <- setdiff(columns, names)
    if (length(absent) > 0) refuse("`%s` names %s, which the model lacks", name, listing(absent))
    columns <- match(columns, names)
  }
  if (!are_whole(columns, 1, length(names))) {
    refuse_argument(columns, name, sprintf("names, or numbers from 1 to %d", length(names)))
  }
  columns - 1
}

new_scene <- function(model, columns, contours) {
  columns <- if (is.null(columns)) {
    run("telling_columns", model = model, count = min(nrow(model$means), usual_shown))$columns
  } else {
    unique(find_columns(model, columns, "columns"))
  }
  if (length(columns) > most_shown) refuse("a picture holds at most %d columns", most_shown)
  list(
    model = model, columns = columns, names = shown_names(model)[columns + 1],
    contours = as_flag(contours, "contours"), rows = matrix(0, length(columns), 0),
    weights = double(), groups = double(), n_points = 0
  )
}

as_classes <- function(color_by, n) {
  if (!is.atomic(color_by) || length(color_by) != n) {
    refuse_argument(color_by, "color_by", "a column of `data`, or a class for each row")
  }
  classes <- factor(color_by)
  if (nlevels(classes) > most_classes) {
    refuse("`color_by` has %d classes, but a picture holds %d", nlevels(classes), most_classes)
  }
  classes
}

add_rows <- function(scene, data, weights, color_by, max_points) {
  if (is_string(color_by) && color_by %in% colnames(data)) {
    data <- as.data.frame(data)
    others <- names(data) != color_by | names(data) %in% scene$model$columns
    color_by <- data[[color_by]]
    data <- data[others]
  }
  rows <- rows_for(scene$model, data, "data")
  weights <- if (is.null(weights)) rep(1, ncol(rows)) else as_weights(weights, rows)
  present <- which(weights > 0)
  # Steps of the golden ratio make any first few an even sample, and use no random numbers.
  shuffled <- present[order((seq_along(present) * (sqrt(5) - 1) / 2) %% 1)]
  picked <- utils::head(shuffled, max(max_points, histogram_rows))
  if (is.null(color_by)) {
    groups <- predict(scene$model, t(rows[, picked, drop = FALSE]))
  } else {
    classes <- as_classes(color_by, ncol(rows))
    scene$classes <- levels(classes)
    groups <- as.integer(classes)[picked]
  }
  scene$groups <- replace(groups, is.na(groups), 0) - 1
  scene$rows <- rows[scene$columns + 1, picked, drop = FALSE]
  scene$weights <- weights[picked]
  scene$n_points <- min(length(picked), max_points)
  scene
}

add_limits <- function(scene, given) {
  if (length(given) > 0 && (!is.list(given) || is.null(names(given)))) {
    refuse_argument(given, "limits", "a named list of c(low, high)")
  }
  limits <- matrix(NA_real_, 2, length(scene$columns))
  for (name in names(given)) {
    if (!name %in% scene$names) refuse("`limits` names %s, which is not shown", listing(name))
    if (!holds_numbers(given[[name]]) || length(given[[name]]) != 2) {
      refuse_argument(given[[name]], paste0("limits$", name), "c(low, high), with NA for either")
    }
    limits[, scene$names == name] <- given[[name]]
  }
  scene$limits <- run("limits", model = scene$model, scene = scene, limits = limits)$limits
  scene
}
