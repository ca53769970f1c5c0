"""Opening a model file as the estimator that suits it."""

import os

from bellmix._capi import c_string, lib
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._estimators.student import StudentMixture
from bellmix._model.handle import Model


def load(path: str | os.PathLike[str]) -> GaussianMixture:
    """Read a .bmx, JSON, Kaldi or Yael model. The file's contents say which it is.

    Raises OSError if the file cannot be read, and ValueError if it is cut or corrupt.
    """
    model = Model.made_by(lib.bmx_model_load, c_string(path))
    return (StudentMixture if "df_" in model.family() else GaussianMixture)._from_model(model)
