\name{summary.bellmix}
\alias{summary.bellmix}
\alias{print.bellmix}
\alias{print.bellmix_summary}
\alias{logLik.bellmix}
\alias{nobs.bellmix}
\title{Summary and Log-Likelihood of a Mixture}
\description{
  \code{summary} shows each component's proportion, size, means and standard deviations, and
  \code{print} only its heading. \code{logLik} and \code{nobs} make \code{\link{BIC}} and
  \code{\link{AIC}} work.
}
\usage{
\method{summary}{bellmix}(object, newdata = NULL, weights = NULL,
        threads = getOption("bellmix.threads"), ...)
\method{logLik}{bellmix}(object, newdata = NULL, weights = NULL,
       threads = getOption("bellmix.threads"), ...)
\method{nobs}{bellmix}(object, ...)
\method{print}{bellmix}(x, ...)
\method{print}{bellmix_summary}(x, ...)
}
\arguments{
  \item{object, x}{a model, or its summary.}
  \item{newdata}{rows as for \code{\link{predict.bellmix}}, in place of those that were fitted. A
    model from a file has no log-likelihood without them.}
  \item{weights}{a count for each row of \code{newdata}.}
  \item{threads}{as for \code{\link{bellmix}}.}
  \item{...}{must be empty for \code{summary} and \code{logLik}.}
}
\value{
  \code{summary} gives a list of \code{sizes}, \code{noise_size}, \code{n_obs},
  \code{log_likelihood}, \code{bic}, \code{aic}, \code{icl} and \code{n_parameters}, as in
  \code{\link{bellmix}}, and \code{text}, the lines that it prints.

  \code{logLik} gives a \code{"\link{logLik}"}, and \code{nobs} the sum of the rows' weights.
}
\examples{
odd <- seq(1, nrow(faithful), 2)
fit <- bellmix(faithful[odd, ], 2)
summary(fit)
BIC(fit, bellmix(faithful[odd, ], 1))
logLik(fit, faithful[-odd, ])
}
\keyword{cluster}
