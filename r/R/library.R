# The way into the C library, and the conditions that come back.

# Runs one of the tasks in src/call.c on the named arguments.
run <- function(task, ..., threads = NULL, reword = count_from_one) {
  fail <- function(message) refuse("%s", reword(message))
  threads <- optional(threads, as_whole, "threads")
  .Call(C_run, list(task = task, fail = fail, threads = threads, ...))
}

# The library's messages count rows, columns and components from 0. Quoted names are left alone.
count_from_one <- function(message) {
  outside_quotes <- "\"[^\"]*\"(*SKIP)(*FAIL)|"
  pattern <- paste0(outside_quotes, "\\b(row|column|component) \\K\\d+( \\(from 0\\))?")
  places <- gregexpr(pattern, message, perl = TRUE)
  regmatches(message, places) <- lapply(regmatches(message, places), function(numbers) {
    sprintf("%.0f", as.numeric(sub(" .*", "", numbers)) + 1)
  })
  message
}

refuse <- function(format, ...) {
  stop(errorCondition(sprintf(format, ...), class = "bellmix_error"))
}

warn <- function(kind, format, ...) {
  warning(warningCondition(sprintf(format, ...), class = sprintf("bellmix_%s_warning", kind)))
}

# "a", "b", "c" and 4 more
listing <- function(names, quote = "\"", most = 5) {
  shown <- paste0(quote, utils::head(names, most), quote, collapse = ", ")
  if (length(names) > most) sprintf("%s and %d more", shown, length(names) - most) else shown
}
