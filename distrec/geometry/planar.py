"""Plane geometry on complex numbers, for kernels; the built-in `abs` and division guard against overflow, slowly."""

import math

from distrec.core.kernels import inline_kernel


@inline_kernel
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inline_kernel
def norm(a: complex) -> float:
    return math.sqrt(a.real * a.real + a.imag * a.imag)


@inline_kernel
def unit(a: complex) -> complex:
    scale = 1 / math.sqrt(a.real * a.real + a.imag * a.imag + 1e-20)
    return complex(a.real * scale, a.imag * scale)
