"""What the example solvers must print."""

import re

import numpy as np
import pytest


def summary(output, ranks):
    """The fields of a solver's last line."""
    *_, timing, last = output.splitlines()
    assert re.fullmatch(r"halo exchange [\d.]+ us, global sum [\d.]+ us", timing)
    fields = {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", last)}
    assert list(fields) == ["ranks", "n", "iterations", "error", "checksum", "seconds"]
    assert fields["ranks"] == ranks
    return fields


def direct_solution(n):
    """The checksum and error of the same difference equations, solved by diagonalizing them."""
    h = 1 / (n + 1)
    x = h * np.arange(1, n + 1)
    factor, minus_second_derivative = x * (1 - x) * np.exp(x), x * (x + 3) * np.exp(x)
    f = np.outer(minus_second_derivative, factor) + np.outer(factor, minus_second_derivative)
    values, vectors = np.linalg.eigh(2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1))
    u = vectors @ (vectors.T @ (h**2 * f) @ vectors / np.add.outer(values, values)) @ vectors.T
    return u.sum(), np.abs(u - np.outer(factor, factor)).max()


def assert_right(fields, n):
    checksum, error = direct_solution(n)
    assert fields["n"] == n
    assert fields["checksum"] == pytest.approx(checksum, rel=1e-9)
    assert fields["error"] == pytest.approx(error, rel=1e-4)
