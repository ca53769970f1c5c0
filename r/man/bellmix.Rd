\name{bellmix}
\alias{bellmix}
\alias{bellmix-package}
\title{Fit a Mixture}
\description{
  Fits a mixture of \code{k} Gaussian or Student-t components to the rows of a table.
  \code{\link{bellmix_select}} also chooses \code{k} and the covariance form.
}
\usage{
bellmix(x, k, covariance = if (is.null(factors)) "full" else "factor",
        weights = NULL, noise = FALSE, df = NULL, factors = NULL,
        algorithm = c("auto", "em"), restarts = 1, max_iter = NULL, tol = NULL,
        reg_covar = NULL, seed = NULL, threads = getOption("bellmix.threads"),
        keep_data = TRUE)
}
\arguments{
  \item{x}{a data frame or matrix of numbers, or a vector for one column. \code{NA} and \code{NaN}
    are taken as missing at random: the row counts by its other columns.}
  \item{k}{the number of components.}
  \item{covariance}{\code{"full"} gives each component a covariance matrix of its own,
    \code{"tied"} one matrix to all, \code{"diag"} a variance for each column with no correlations,
    and \code{"spherical"} one variance. The 14 names of \pkg{mclust}, such as \code{"VEV"}, work
    too, and so do its \code{"E"} and \code{"V"} for one column.}
  \item{weights}{a count for each row: one of weight 3 is three copies of itself. Weights that
    cannot be counts, such as proportions, give a fit with no BIC or AIC.}
  \item{noise}{whether to add a component of constant density, for outliers and clutter.}
  \item{df}{\code{NULL} for Gaussians. For Student's t, the degrees of freedom, or \code{"auto"} to
    estimate each component's. \code{x} must then have no \code{NA}.}
  \item{factors}{for many columns, a rank: each covariance is then a diagonal plus a matrix of that
    rank. \code{x} must have no \code{NA}, and \code{df} must be \code{NULL}.}
  \item{algorithm}{\code{"auto"} searches many starts for the best optimum. \code{"em"} is plain EM
    from k-means.}
  \item{restarts}{how many times to do that, keeping the likeliest fit.}
  \item{max_iter, tol}{the most passes over the rows, and the change in the mean log density at
    which to stop. \code{NULL} runs to the optimum or, with \code{"em"}, means 100 and 0.001.}
  \item{reg_covar}{a number to add to every variance. \code{NULL} instead keeps each above its
    column's resolution.}
  \item{seed}{a whole number, which gives the same fit as in Python and the command. \code{NULL}
    draws one from R's generator, so \code{\link{set.seed}} works as usual.}
  \item{threads}{the most threads to use, or \code{NULL} for all the cores. It changes no result.}
  \item{keep_data}{whether the model keeps \code{x} and \code{weights}, for \code{predict} and
    \code{plot}. They are then part of what \code{\link{saveRDS}} writes.}
}
\value{
  A list of class \code{"bellmix"}, which holds no pointer, so it can be saved or sent to another
  process. With d columns and q factors, its members include:
  \item{form, columns}{the covariance form, and the columns' names if they had any.}
  \item{proportions, means}{the k mixing proportions, and a d by k matrix.}
  \item{covariances}{d by d by k. They are d by d if tied; d by k for diag, EEI, VEI and EVI; and k
    numbers for spherical and EII. For Student's t they are scale matrices.}
  \item{loadings}{with factors, d by q by k. A covariance is \code{tcrossprod} of its loadings plus
    the diagonal in \code{covariances}, which is d by k.}
  \item{df}{for Student's t, the k degrees of freedom.}
  \item{noise_proportion, noise_box}{with noise, its proportion, and the d by 2 edges of the box
    whose volume gives its density.}
  \item{sizes, noise_size}{the weight of the rows that each component is the likeliest for.}
  \item{log_likelihood, n_parameters, n_obs, bic, aic, icl}{lower criteria are better, as with
    \code{\link{BIC}}. \pkg{mclust} has the opposite sign.}
  \item{converged, n_iter, collapsed, seed}{how the fit went. \code{collapsed} has a value for each
    component.}
}
\section{Conditions}{
  Bad input raises an error of class \code{bellmix_error}. Warnings have these classes:
  \describe{
    \item{\code{bellmix_collapse_warning}}{A component rests on repeated values or too few rows, so
      the likelihood and BIC mislead.}
    \item{\code{bellmix_convergence_warning}}{The fit ran out of iterations.}
    \item{\code{bellmix_null_value_warning}}{A column holds a code such as -999, far from its other
      values.}
  }
}
\seealso{
  \code{\link{predict.bellmix}}, \code{\link{summary.bellmix}}, \code{\link{plot.bellmix}},
  \code{\link{simulate.bellmix}} and \code{\link{write_bellmix}}.
}
\examples{
fit <- bellmix(iris[1:4], 3, "VEV")
fit
table(iris$Species, predict(fit))

# Ozone has missing values.
summary(bellmix(airquality[c("Ozone", "Wind", "Temp")], 2))
}
\keyword{cluster}
