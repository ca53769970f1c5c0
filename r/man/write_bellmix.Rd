\name{write_bellmix}
\alias{write_bellmix}
\alias{read_bellmix}
\title{Model Files}
\description{
  Write and read the model files of the \command{bellmix} command, its Python package and its C
  library. A file holds the parameters and the columns' names, but no rows, sizes or criteria. To
  keep those too, for R alone, use \code{\link{saveRDS}}.
}
\usage{
write_bellmix(model, file,
              format = c("auto", "bmx", "json", "kaldi", "kaldi-text", "yael"))
read_bellmix(file)
}
\arguments{
  \item{model}{a model, as from \code{\link{bellmix}}.}
  \item{file}{the name of a file. It is replaced whole or not at all.}
  \item{format}{\code{"auto"} goes by the end of the name: \file{.json}; \file{.dubm}, \file{.ubm},
    \file{.mdl} or \file{.kaldi} for Kaldi; \file{.txt} for Kaldi's text; \file{.gmm} or
    \file{.yael} for Yael; and \code{"bmx"} for any other. Kaldi's and Yael's formats lose the names
    and some precision. Reading goes by the file's contents.}
}
\value{The model, which \code{write_bellmix} returns invisibly.}
\examples{
file <- tempfile(fileext = ".bmx")
write_bellmix(bellmix(faithful, 2), file)
summary(read_bellmix(file), faithful)
}
\keyword{file}
