\name{simulate.bellmix}
\alias{simulate.bellmix}
\title{Draw Rows from a Mixture}
\description{Draws independent rows from a model.}
\usage{
\method{simulate}{bellmix}(object, nsim = 1, seed = NULL, ...)
}
\arguments{
  \item{object}{a model.}
  \item{nsim}{the number of rows.}
  \item{seed}{as for \code{\link{bellmix}}. Giving one leaves R's generator as it was.}
  \item{...}{must be empty.}
}
\value{
  A data frame in the model's columns. Its attribute \code{"component"} says where each row came
  from, with 0 for noise, and \code{"seed"} is the seed that was used.
}
\examples{
rows <- simulate(bellmix(faithful, 2), 500)
plot(rows, col = attr(rows, "component"))
}
\keyword{datagen}
