"""The mirror of summary.h and picture.h."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)

from bellmix._capi import STATUS, Compute, Handle, Rows, Sized, declare, members

COLOURS = 256
SHAPE_KINDS = ("bars", "curve", "density", "ellipse", "contour", "mean")


class Summary(Sized):
    _fields_ = members(
        (c_size_t, "n_parameters"),
        (c_void_p, "sizes"),
        (c_double, "noise_size total_weight log_likelihood bic aic icl"),
    )


class Scene(Sized):
    _fields_ = members(
        (c_void_p, "model"),
        (c_size_t, "n_shown"),
        (POINTER(c_size_t), "columns"),
        (c_size_t, "n_rows"),
        (c_void_p, "values weights groups"),
        (c_bool, "contours"),
    )


class Shape(Structure):
    _fields_ = members(
        (c_int, "kind"), (c_int64, "index"), (c_size_t, "n_points"), (c_void_p, "x y")
    )


class Drawing(Structure):
    _fields_ = members((c_size_t, "n_shapes"), (POINTER(Shape), "shapes"), (c_double, "top"))


_SUMMARY, _SCENE, _DRAWING = POINTER(Summary), POINTER(Scene), POINTER(Drawing)

declare(
    {
        "bmx_summarize": (STATUS, Handle, POINTER(Rows), POINTER(Compute), _SUMMARY),
        "bmx_summary_text": (STATUS, Handle, _SUMMARY, POINTER(c_char_p), POINTER(c_char_p)),
        "bmx_summary_text_free": (None, c_char_p),
        "bmx_colours": (None, c_size_t, POINTER(c_uint32)),
        "bmx_telling_columns": (STATUS, Handle, c_size_t, POINTER(c_size_t)),
        "bmx_scene_limits": (STATUS, _SCENE, c_void_p),
        "bmx_draw_panel": (STATUS, _SCENE, c_void_p, c_size_t, c_size_t, POINTER(_DRAWING)),
        "bmx_drawing_free": (None, _DRAWING),
    }
)
