set.seed(1)
wide <- matrix(rnorm(4000 * 100), ncol = 100)
endless <- function() bellmix(wide, 20, algorithm = "em", tol = 0, max_iter = 1e9, threads = 2)

resident_mb <- function() {
  gc()
  as.numeric(gsub("\\D", "", grep("^VmRSS", readLines("/proc/self/status"), value = TRUE))) / 1024
}

test_that("Ctrl-C ends a fit or a selection as an interrupt, and the next fit is sound", {
  before <- bellmix(faithful, 2, seed = 1)
  for (work in list(endless, function() bellmix_select(wide, 1:30, "all", restarts = 1000))) {
    parent <- Sys.getpid()
    sender <- parallel::mcparallel({
      Sys.sleep(0.5)
      tools::pskill(parent, tools::SIGINT)
    })
    started <- Sys.time()
    expect_identical(tryCatch(work(), interrupt = function(condition) "stopped"), "stopped")
    expect_lt(difftime(Sys.time(), started, units = "secs"), 10)
    parallel::mccollect(sender)
  }
  expect_identical(bellmix(faithful, 2, seed = 1), before)
})

# A time limit leaves by the same way as an interrupt. Each of these models takes over 3 MB.
test_that("stopped and failed calls free their memory", {
  model <- suppressWarnings(bellmix(wide, 20, algorithm = "em", max_iter = 1))
  stop_and_fail <- function() {
    expect_error({
      setTimeLimit(elapsed = 0.1, transient = TRUE)
      endless()
    }, "time limit")
    setTimeLimit()
    expect_refused(write_bellmix(model, tempfile(), "yael"), "diagonal covariances")
  }
  for (i in 1:5) stop_and_fail()
  before <- resident_mb()
  for (i in 1:25) stop_and_fail()
  expect_lt(resident_mb() - before, 25 * 3 / 2)
})

test_that("forked workers fit as their parent did, with any number of threads", {
  fit <- function(threads) bellmix(wide, 4, "diag", algorithm = "em", seed = 1, threads = threads)
  parent <- fit(2)
  expect_identical(parallel::mclapply(1:2, fit, mc.cores = 2), list(parent, parent))
})

test_that("nothing is left unprotected from the garbage collector", {
  rows <- t(as.matrix(faithful))
  options <- list(columns = rownames(rows))
  select <- function() run("select", rows = rows, k = 2, forms = 0, options = options)
  wanted <- select()
  gctorture()
  found <- select()
  gctorture(FALSE)
  expect_identical(found, wanted)
})
