\name{bellmix_select}
\alias{bellmix_select}
\alias{print.bellmix_selection}
\alias{summary.bellmix_selection}
\alias{plot.bellmix_selection}
\title{Choose the Number of Components and the Covariance Form}
\description{
  Fits every \code{k} with every form, and ranks the fits. One that owes its likelihood to a
  collapsed component is marked, and never chosen.
}
\usage{
bellmix_select(x, k = 1:9, covariance = NULL, criterion = c("bic", "aic", "icl"),
               weights = NULL, noise = FALSE, df = NULL, factors = NULL,
               restarts = 1, max_iter = NULL, tol = NULL, reg_covar = NULL,
               seed = NULL, threads = getOption("bellmix.threads"),
               keep_data = TRUE)

\method{print}{bellmix_selection}(x, ...)
\method{summary}{bellmix_selection}(object, ...)
\method{plot}{bellmix_selection}(x, legend = "topright", ...)
}
\arguments{
  \item{x}{a table, as for \code{\link{bellmix}}. For the methods, a selection.}
  \item{k}{the numbers of components to try.}
  \item{covariance}{the forms to try, or \code{"all"} for the 14 of \pkg{mclust}. \code{NULL} means
    full, diag, tied and spherical, and \code{"factor"} too if \code{factors} is given.}
  \item{criterion}{what to rank by. Lower is better. ICL is BIC with a penalty for components that
    overlap, so it suits a search for groups.}
  \item{weights, noise, df, factors, reg_covar, seed, threads, keep_data}{as for
    \code{\link{bellmix}}. Weights must be counts.}
  \item{restarts}{multiplies the number of fresh starts.}
  \item{max_iter, tol}{when one fit stops. \code{NULL} means 1000 and 1e-8.}
  \item{object}{a selection, whose chosen model is summarised.}
  \item{legend}{a place such as \code{"top"}, or \code{NULL} for no legend.}
  \item{...}{passed to \code{\link{summary.bellmix}} or \code{\link{plot.default}}.}
}
\value{
  A list of class \code{"bellmix_selection"}. It prints as a grid of the criterion, and plots as the
  criterion against \code{k}, with collapsed fits hollow and a ring on the choice.
  \item{best}{the chosen model, as from \code{\link{bellmix}}.}
  \item{table}{a data frame of all the fits, best first: \code{k}, \code{form}, \code{bic},
    \code{aic}, \code{icl}, \code{log_likelihood}, \code{n_parameters}, \code{converged}, and
    \code{flaw}, which is why the fit may not be chosen, or \code{NA}.}
  \item{models}{the model for each row of the table, without its data, or \code{NULL} where there
    were too few rows to fit one.}
  \item{criterion}{what the table is ranked by.}
}
\examples{
selection <- bellmix_select(faithful, 1:5)
selection
plot(selection)
head(selection$table, 3)
summary(selection$best)
}
\keyword{cluster}
