# The messages of these tasks hold a path, and places in a file, so they are not reworded.

read_bellmix <- function(file) {
  new_model(run("load", path = as_path(file), reword = identity))
}

write_bellmix <- function(model, file,
                          format = c("auto", "bmx", "json", "kaldi", "kaldi-text", "yael")) {
  format <- as_choice(format, "format")
  number <- c(auto = 0, bmx = 1, json = 2, kaldi = 3, "kaldi-text" = 4, yael = 5)[[format]]
  run(
    "save", model = as_model(model, "model"), path = as_path(file), format = number,
    reword = identity
  )
  invisible(model)
}

as_path <- function(file) {
  if (!is_string(file)) refuse_argument(file, "file", "the name of a file")
  path.expand(file)
}
