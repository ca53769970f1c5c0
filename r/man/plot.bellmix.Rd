\name{plot.bellmix}
\alias{plot.bellmix}
\title{Draw a Mixture}
\description{
  One column gives a histogram under the components' densities. Two give the rows, coloured by their
  likeliest component, with ellipses that hold 95\% of each. More give a grid of every pair.
}
\usage{
\method{plot}{bellmix}(x, data = x$data, columns = NULL, contours = FALSE, color_by = NULL,
     limits = NULL, weights = if (missing(data)) x$weights, max_points = 3000,
     legend = "topright", main = NULL, ...)
}
\arguments{
  \item{x}{a model.}
  \item{data}{rows as for \code{\link{predict.bellmix}}, or \code{NULL} to draw the model alone.}
  \item{columns}{the names or numbers of up to 12 of the model's columns. By default, the six that
    best tell the components apart.}
  \item{contours}{whether to draw, in place of the ellipses, contours around the densest 25, 50, 75
    and 95\% of the mixture.}
  \item{color_by}{up to 48 known classes to colour the rows by: the name of a column of \code{data},
    or a class for each row.}
  \item{limits}{a named list of \code{c(low, high)} for some of the columns, with \code{NA} for an
    end that is to be chosen. By default, very far rows are off the scale.}
  \item{weights}{a count for each row, for the histograms. Rows of weight 0 are left out.}
  \item{max_points}{of more rows than this, an even sample is drawn.}
  \item{legend}{a place such as \code{"topleft"}, or \code{NULL} for no legend.}
  \item{main}{the title. By default, it describes the model.}
  \item{...}{passed to \code{\link{plot.default}}, which draws the axes.}
}
\value{
  The model, invisibly. After one or two columns, \code{\link{points}} and the like add to the
  picture, in the data's units.
}
\examples{
fit <- bellmix(iris[1:4], 3)
plot(fit)
plot(fit, columns = "Petal.Length")
plot(fit, iris, c("Petal.Length", "Petal.Width"), contours = TRUE,
     color_by = "Species", legend = "topleft")
}
\keyword{hplot}
