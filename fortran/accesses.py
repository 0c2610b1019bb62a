"""The one-sided calls that reach another rank's memory or wait for this rank's, as in calls.py."""

from itertools import product

from calls import (
    Calls,
    actuals_for,
    c_function,
    direct,
    hasty_wrapper,
    parse,
    shortcut,
)
from kinds import TYPES

DIRECT = {
    **dict.fromkeys(("heap_close", "heap_barrier", "fence", "quiet"), "heap"),
    "region_create": "comm array:kept region:new_region",
    "iput": "heap place data:kept rank:c_rank",
    "iget": "heap buffer:kept place rank:c_rank",
}

# Straight to C, gfortran 16 miscompiles a scalar expression of assumed rank, such as pmr_index(i).
WRAPPED = {
    "put_signal": "heap place data:in signal:place value:in op:signal_op rank",
    "accumulate": "heap place data:in op rank",
    "wait_until": "heap place comparison value:in use_keywords seen:root_out",
    "test_until": "heap place comparison value:in done",
    **dict.fromkeys(
        ("wait_until_any", "test_until_any"),
        "heap places:place comparison values:in index use_keywords skip",
    ),
    **dict.fromkeys(("lock", "unlock"), "heap place rank"),
    "try_lock": "heap place locked:done rank",
}

# Their wrappers first try a shorter way for one number; see shim/descriptor.h.
TRANSFERS = {"put": "heap place data:in rank", "get": "heap buffer:out place rank"}

WITH_ARRAY_NAME = ("put", "get", "iput", "iget", "put_signal", "accumulate")

# The kinds that an operand may have, for each kind of place. An integer literal needs no suffix,
# while a real one of another kind would have other digits, and does not compile.
INTEGERS = dict.fromkeys(("i4", "i8"), ("i4", "i8"))
NUMBERS = INTEGERS | {"r4": ("r4",), "r8": ("r8",)}
FORTRAN_TYPES = {suffix: fortran_type for suffix, fortran_type, _ in TYPES}

# The arguments between the place and the rank, and the kinds.
ATOMICS = {
    "fetch": ("old", NUMBERS),
    **dict.fromkeys(("set", "add"), ("value", NUMBERS)),
    **dict.fromkeys(("swap", "fetch_add"), ("value old", NUMBERS)),
    **dict.fromkeys(("fetch_and", "fetch_or", "fetch_xor"), ("value old", INTEGERS)),
    "compare_swap": ("expected value old", NUMBERS),
}


def add_transfer(calls, name, arguments):
    dummies = parse(arguments)
    calls.interfaces += [shortcut(f"{name}_number", arguments), c_function(name, arguments)]
    attempt = f"{name}_number({', '.join(actuals_for(dummies))})"
    calls.procedures.append(hasty_wrapper(f"pmr_{name}", name, dummies, attempt))
    calls.names.append(f"pmr_{name}")


def atomic_forms(arguments, kinds):
    """The declarations of the place and these arguments, by the suffix of each specific's name."""
    operands = [argument for argument in arguments if argument != "old"]
    intent = "inout" if operands else "in"
    for kind, operand_kinds in kinds.items():
        for given in product(operand_kinds, repeat=len(operands)):
            place = f"{FORTRAN_TYPES[kind]}, target, asynchronous, intent({intent}) :: {{}}"
            dummies = {"place": place}
            for operand, operand_kind in zip(operands, given, strict=True):
                dummies[operand] = f"{FORTRAN_TYPES[operand_kind]}, value :: {{}}"
            if "old" in arguments:  # not intent(out), since it may be an operand too
                dummies["old"] = f"{FORTRAN_TYPES[kind]}, intent(inout) :: {{}}"
            yield "_".join((kind, *given)), dummies


def add_atomic(calls, name, arguments, kinds):
    specifics = []
    for suffix, dummies in atomic_forms(arguments.split(), kinds):
        specific = f"{name}_{suffix}"
        specifics.append(specific)
        dummies = parse("heap") | dummies | parse("rank:c_rank")
        calls.interfaces.append(direct(specific, specific, dummies))
    forms = (f"{word}:{'out' if word == 'old' else 'in'}" for word in arguments.split())
    indexed = f"{name}_index"
    calls.wrap(indexed, indexed, f"heap place:element_index {' '.join(forms)} rank")
    calls.generic(f"pmr_{name}", [*specifics, indexed])


def generate():
    """The declarations and the procedures."""
    calls = Calls()
    for name, arguments in DIRECT.items():
        calls.call_directly(name, arguments)
    for name, arguments in TRANSFERS.items():
        add_transfer(calls, name, arguments)
    for name, arguments in WRAPPED.items():
        calls.wrap(f"pmr_{name}", name, arguments)
    for name in WITH_ARRAY_NAME:
        calls.generic(f"pmr_{name}_array", [f"pmr_{name}"])
    for name, (arguments, kinds) in ATOMICS.items():
        add_atomic(calls, name, arguments, kinds)
    return calls.text()
