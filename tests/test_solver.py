"""The example solvers are right, and agree across rank counts and with each other."""

import functools
import re
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
N = 50  # neither 3 nor 4 ranks divide it

both_languages = pytest.mark.parametrize("language", ["fortran", "python"])


@pytest.fixture(scope="module")
def command(compile_fortran):
    def words(language):
        if language == "python":
            return sys.executable, EXAMPLES / "poisson.py"
        return (compile_fortran(EXAMPLES / "poisson.f90", flags=("-std=f2018",)),)

    return words


@pytest.fixture(scope="module")
def solve(command, launch):
    @functools.cache
    def summary(language, ranks, *arguments):
        *_, timing, last = launch(ranks, *command(language), *arguments).stdout.splitlines()
        assert re.fullmatch(r"halo exchange [\d.]+ us, global sum [\d.]+ us", timing)
        fields = {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", last)}
        assert list(fields) == ["ranks", "n", "iterations", "error", "checksum", "seconds"]
        assert fields["ranks"] == ranks
        return fields

    return summary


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


@both_languages
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_right_and_in_agreement(solve, language, ranks):
    fields, reference = solve(language, ranks, N), solve("fortran", 1, N)
    assert_right(fields, N)
    assert fields["checksum"] == pytest.approx(reference["checksum"], rel=1e-11)
    assert abs(fields["iterations"] - reference["iterations"]) <= 1


@both_languages
@pytest.mark.parametrize(("ranks", "arguments", "n"), [(2, (), 128), (3, (3,), 3), (1, (1,), 1)])
def test_default_and_smallest_sizes(solve, language, ranks, arguments, n):
    assert_right(solve(language, ranks, *arguments), n)


@both_languages
@pytest.mark.once
@pytest.mark.parametrize(
    "arguments", [("0",), ("-5",), ("12.5",), ("many",), ("9" * 30,), ("8", "8")], ids=" ".join
)
def test_bad_size_is_refused(command, launch, language, arguments):
    result = launch(2, *command(language), *arguments, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(r"\bn\b", result.stderr)
    assert "Traceback" not in result.stderr


@both_languages
@pytest.mark.once
def test_too_many_ranks_are_refused(command, launch, language):
    result = launch(3, *command(language), 2, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(r"\bn\b.*\b2\b.*\b3\b.* rank", result.stderr)
