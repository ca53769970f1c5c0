\name{predict.bellmix}
\alias{predict.bellmix}
\title{Components, Probabilities and Densities of Rows}
\description{Scores the rows of a table against a mixture.}
\usage{
\method{predict}{bellmix}(object, newdata, type = c("class", "prob", "density", "log_density"),
        threads = getOption("bellmix.threads"), ...)
}
\arguments{
  \item{object}{a model.}
  \item{newdata}{a data frame or matrix; by default, the rows that were fitted. If both it and the
    model have column names, columns are matched by name and any others are ignored. Otherwise they
    are taken in order. A vector is one row, unless the model has one column. A row with \code{NA}
    is scored by its other columns.}
  \item{type}{what to give.}
  \item{threads}{as for \code{\link{bellmix}}.}
  \item{...}{must be empty.}
}
\value{
  \item{class}{each row's likeliest component, as an integer from 1, or 0 for noise.}
  \item{prob}{a matrix of each row's probability of belonging to each component. With noise, it has
    a last column \code{"noise"}.}
  \item{density, log_density}{the mixture's density at each row, or its logarithm, which does not
    underflow for far rows or many columns.}
}
\examples{
fit <- bellmix(faithful, 2)
new <- data.frame(waiting = c(50, 68, 85), eruptions = c(2, NA, 4.5))
predict(fit, new)
predict(fit, new, type = "prob")
}
\keyword{cluster}
