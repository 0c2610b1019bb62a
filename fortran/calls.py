"""The calls whose work is done in shim/: their interfaces and wrappers, from tables of arguments.

A call `name` is the C function pmr_fortran_name. In the tables, `name:form` picks one of several
declarations of an argument.
"""

from kinds import TYPES
from statements import block, generic, public

NUMBER = "integer, intent(in) :: {}"
COUNTS = "type(*), intent(in) :: {}(:)"
PER_AXIS = "integer(c_default), intent(in), optional :: {}(..)"

# By form, or else by name.
DECLARATIONS = {
    **dict.fromkeys(("comm", "grid"), "type(pmr_comm), intent(in) :: {}"),
    "connection": "type(pmr_connection), intent(in) :: {}",
    "window": "type(pmr_window), intent(in) :: {}",
    "new_window": "type(pmr_window), intent(out) :: {}",
    **dict.fromkeys(("exchange", "halo"), "type(pmr_exchange), intent(in) :: {}"),
    "new_exchange": "type(pmr_exchange), intent(out) :: {}",
    "request": "type(pmr_request), intent(inout) :: {}",
    "new_request": "type(pmr_request), intent(out) :: {}",
    "heap": "type(pmr_heap), intent(in) :: {}",
    "new_region": "type(pmr_heap), intent(inout) :: {}",  # C reads the size of an integer from it
    # With intent(in), no temporary is copied back over what other ranks have written meanwhile.
    # With target, the compiler still expects the call to change the place.
    "place": "type(*), target, asynchronous, intent(in) :: {}(..)",
    "element_index": "type(pmr_index), intent(in) :: {}",
    "comparison": "type(pmr_comparison), intent(in) :: {}",
    "signal_op": "type(pmr_signal_op), intent(in) :: {}",
    "c_rank": "integer(c_default), intent(in) :: {}",
    "done": "logical, intent(out) :: {}",
    "index": "integer, intent(out) :: {}",
    "skip": "logical, intent(in), optional :: {}(..)",
    "kept": "type(*), target, asynchronous, intent(inout) :: {}(..)",
    "arrays": "type(pmr_array), intent(in) :: {}(:)",
    "in": "type(*), intent(in) :: {}(..)",
    "root_in": "type(*), intent(in), optional :: {}(..)",
    **dict.fromkeys(("out", "x", "values", "locations"), "type(*), intent(inout) :: {}(..)"),
    "root_out": "type(*), intent(inout), optional :: {}(..)",
    **dict.fromkeys(("counts", "in_counts", "out_counts"), COUNTS),
    "root_counts": "type(*), intent(in), optional :: {}(:)",
    "class_in": "class(*), intent(in) :: {}",
    "class_out": "class(*), intent(inout) :: {}",
    "any_in": "type(*), intent(in) :: {}",
    "any_out": "type(*), intent(inout) :: {}",
    "form": "type(scalar_form), intent(in) :: {}",
    "op": "type(pmr_op), intent(in) :: {}",
    "function": "procedure(pmr_reduce_function) :: {}",
    "context": "type(c_ptr), intent(in), optional :: {}",
    "sum": "real(c_double), intent(inout) :: {}",  # it may be one of the terms
    **dict.fromkeys(("root", "dest", "source", "tag", "rank"), NUMBER),
    "i4": "integer(c_int32_t), value :: {}",
    "i8": "integer(c_int64_t), value :: {}",
    "status": "type(pmr_status), intent(inout), optional :: {}",
    "use_keywords": "type(keywords_only), intent(in), optional :: {}",
    **dict.fromkeys(("width", "axes", "lower", "upper"), PER_AXIS),
    "corners": "type(*), intent(in), optional :: {}(..)",
    "stat": "integer, intent(out), optional :: {}",
    "errmsg": "class(*), intent(inout), optional :: {}",
    # stat has assumed rank, so that C can see its kind. errmsg, a character scalar, has assumed
    # type, because gfortran 12 crashes when it passes an optional string to bind(C).
    "c_stat": "integer(c_default), intent(out), optional :: {}(..)",
    "c_errmsg": "type(*), intent(inout), optional :: {}(..)",
}

# What a wrapper's argument becomes on its way to C, where it must change.
IN_C = {
    NUMBER: DECLARATIONS["i8"],
    DECLARATIONS["done"]: DECLARATIONS["out"],
    DECLARATIONS["index"]: DECLARATIONS["out"],
    DECLARATIONS["skip"]: DECLARATIONS["root_in"],
}

# Options come by keyword, so that a trailing ierr is not taken for a width.
HALO = "halo:new_exchange use_keywords width axes lower upper corners"

# The program calls these C functions itself. A wrapper would add 3 ns to those that take only a
# handle, and would get a kept array such as cells%e as a temporary. A send buffer is intent(inout)
# too, so that an expression, which is a temporary, does not compile.
DIRECT = {
    **dict.fromkeys(("barrier", "comm_free"), "comm"),
    "connection_free": "connection",
    **{f"window_{step}": "window" for step in ("init", "post", "wait", "free")},
    **{f"exchange_{step}": "exchange" for step in ("start", "wait", "run", "free")},
    **dict.fromkeys(("send_window", "recv_window"), "connection buffer:kept window:new_window"),
    "halo": f"grid array:kept {HALO}",
    "halo_arrays": f"grid arrays {HALO}",
    **dict.fromkeys(("halo_start", "halo_run"), "halo array:kept"),
    **dict.fromkeys(("halo_start_arrays", "halo_run_arrays"), "halo arrays"),
    "request_wait": "request status",
    "request_free": "request",
    "persistent_allreduce_array": "comm in:kept out:kept op exchange:new_exchange",
}
REQUEST_MAKERS = {"isend": "dest", "irecv": "source"}
# With the same name for the last argument, the two forms would be ambiguous.
PERSISTENT_IN_PLACE = "comm x:kept op reduction:new_exchange"

# The other calls have wrappers, which make gfortran copy a component such as cells%e in and out.
# Passed straight to C, it would move the base address of an allocatable or pointer cells.
WRAPPED = {
    "exact_sum": "comm in sum",
    **dict.fromkeys(("minloc", "maxloc"), "comm values locations"),
    "gather": "comm in out:root_out root",
    "scatter": "comm in:root_in out root",
    **dict.fromkeys(("allgather", "alltoall"), "comm in out"),
    "gatherv": "comm in out:root_out counts:root_counts root",
    "allgatherv": "comm in out counts",
    "scatterv": "comm in:root_in counts:root_counts out root",
    "alltoallv": "comm in in_counts out out_counts",
}

# These work in place too, as allreduce does. The arguments are those after the operation.
REDUCTIONS = {"reduce": "root", "scan": "", "exscan": ""}
OWN_REDUCTIONS = {
    "allreduce_function": "context",
    "reduce_with": "context root",
    "scan_with": "context",
    "exscan_with": "context",
}
# out needs a type, or it could not be told from op. Kind 16 is here only to be refused with a
# remedy, since -fdefault-real-8 leads there.
OUT_TYPES = {suffix: fortran_type for suffix, fortran_type, _ in TYPES}
OUT_TYPES |= {"r16": "real(real128)", "c16": "complex(real128)"}

# Through a wrapper's type(*) argument, a substring gets the length of its whole string, and a
# constant looks like integer(1). So these take a scalar as class(*), and then need a procedure for
# each other rank. They have a buffer's name, its intent, and the later arguments.
WITH_STRINGS = {
    "broadcast": ("x", "out", "root"),
    "send": ("buffer", "in", "dest tag"),
    "recv": ("buffer", "out", "source tag status"),
}
RANKS = range(1, 16)
USUAL_RANKS = (1, 2, 3)  # these save a second descriptor


def parse(arguments):
    """The declarations of these arguments, by name."""
    pairs = (word.partition(":")[::2] for word in arguments.split())
    return {name: DECLARATIONS[form or name] for name, form in pairs}


def declare(arguments):
    return [declaration.format(name) for name, declaration in arguments.items()]


def direct(name, procedure, dummies):
    # Each needs an interface body: through procedure(...), gfortran 12 omits some descriptors.
    dummies = dummies | parse("stat:c_stat errmsg:c_errmsg")
    first = f"subroutine {procedure}({', '.join(dummies)}) bind(C,name='pmr_fortran_{name}')"
    return block(first, ["import", *declare(dummies)], "end subroutine")


def function(procedure, arguments, binding=""):
    dummies = {dummy: IN_C.get(text, text) for dummy, text in parse(arguments).items()}
    first = f"integer(c_int) function {procedure}({', '.join(dummies)}){binding}"
    return block(first, ["import", *declare(dummies)], "end function")


def c_function(name, arguments):
    return function(f"c_{name}", arguments, f" bind(C,name='pmr_fortran_{name}')")


def shortcut(name, arguments):
    """A C function that takes gfortran's own descriptors; see shim/descriptor.h."""
    return function(f"pmr_fortran_{name}", arguments)


def subroutine(procedure, dummies, call):
    dummies = dummies | parse("stat errmsg")
    first = f"recursive subroutine {procedure}({', '.join(dummies)})"
    return block(first, [*declare(dummies), f"call {call}, stat, errmsg)"], "end subroutine")


def actuals_for(dummies):
    return [f"int({x}, c_int64_t)" if text == NUMBER else x for x, text in dummies.items()]


def wrapper(procedure, name, dummies):
    """A subroutine that calls the C function for `name`, and reports its code."""
    actuals = actuals_for(dummies)
    if name.endswith("_scalar"):
        actuals.insert(2, f"form_of({actuals[1]})")
    reported = name.removesuffix("_in_place").removesuffix("_scalar").removesuffix("_index")
    call = f"finish_polymorphic(c_{name}({', '.join(actuals)}), 'pmr_{reported}'"
    return subroutine(procedure, dummies, call)


def hasty_wrapper(procedure, name, dummies, attempt):
    """A wrapper that first attempts a call of a shortcut."""
    everything = dummies | parse("stat errmsg")
    reported = name.removesuffix("_in_place")
    lines = [
        *declare(everything),
        "integer(c_int) :: code",
        f"code = pmr_fortran_{attempt}",
        f"if (code < ok) code = c_{name}({', '.join(actuals_for(dummies))})",
        "if (present(stat)) stat = code",
        f"if (code /= ok) call finish_polymorphic(code, 'pmr_{reported}', stat, errmsg)",
    ]
    first = f"recursive subroutine {procedure}({', '.join(everything)})"
    return block(first, lines, "end subroutine")


def forwarder(procedure, target, dummies):
    """It compiles much faster than a wrapper, which converts descriptors."""
    return subroutine(procedure, dummies, f"{target}({', '.join(dummies)}")


def typed_forms(name, rest):
    """The dummies of a reduction for each type of out, by procedure."""
    dummies = parse(f"comm in out op {rest}")
    return {
        f"{name}_{suffix}": dummies | {"out": dummies["out"].replace("type(*)", out)}
        for suffix, out in OUT_TYPES.items()
    }


class Calls:
    def __init__(self):
        self.names, self.interfaces, self.generics, self.procedures = [], [], [], []

    def generic(self, name, specifics):
        self.names.append(name)
        self.generics.append(generic(name, specifics))

    def wrap(self, procedure, name, arguments):
        self.interfaces.append(c_function(name, arguments))
        self.procedures.append(wrapper(procedure, name, parse(arguments)))
        if procedure.startswith("pmr_"):
            self.names.append(procedure)

    def call_directly(self, name, arguments):
        self.names.append(f"pmr_{name}")
        self.interfaces.append(direct(name, f"pmr_{name}", parse(arguments)))

    def text(self):
        """The declarations and the procedures."""
        interfaces = block("interface", ["\n".join(self.interfaces)], "end interface")
        return [public(self.names), interfaces, "".join(self.generics)], self.procedures

    def add_direct(self):
        for name, arguments in DIRECT.items():
            self.call_directly(name, arguments)
        for name in "send_window", "recv_window":
            self.generic(f"pmr_{name}_array", [f"pmr_{name}"])
        in_place = "persistent_allreduce_in_place"
        self.interfaces.append(direct(in_place, in_place, parse(PERSISTENT_IN_PLACE)))
        self.generic("pmr_persistent_allreduce", [in_place, "pmr_persistent_allreduce_array"])

    def add_wrapped(self):
        for name, arguments in WRAPPED.items():
            self.wrap(f"pmr_{name}", name, arguments)
            self.generic(f"pmr_{name}_array", [f"pmr_{name}"])
        self.wrap("pmr_probe", "probe", "comm source tag status")

    def add_allreduce(self):
        """Every nanosecond shows here."""
        self.interfaces.append(shortcut("allreduce_row", "comm in out op"))
        self.interfaces.append(c_function("allreduce_in_place", "comm x op"))
        self.wrap("pmr_allreduce_array", "allreduce", "comm in out op")
        in_place, typed = "allreduce_in_place", typed_forms("allreduce", "")
        attempt = "allreduce_row(comm, x, x, op)"
        self.procedures.append(hasty_wrapper(in_place, in_place, parse("comm x op"), attempt))
        for procedure, dummies in typed.items():
            attempt = "allreduce_row(comm, in, out, op)"
            self.procedures.append(hasty_wrapper(procedure, "allreduce", dummies, attempt))
        self.generic("pmr_allreduce", [in_place, *typed])

    def add_reductions(self):
        for name, rest in REDUCTIONS.items():
            self.wrap(f"{name}_in_place", f"{name}_in_place", f"comm x op {rest}")
            self.wrap(f"pmr_{name}_array", name, f"comm in out op {rest}")
            typed = typed_forms(name, rest)
            for procedure, dummies in typed.items():
                self.procedures.append(forwarder(procedure, f"pmr_{name}_array", dummies))
            self.generic(f"pmr_{name}", [f"{name}_in_place", *typed])
        for name, rest in OWN_REDUCTIONS.items():
            self.wrap(f"{name}_in_place", f"{name}_in_place", f"comm x op:function {rest}")
            # Under the keyword op, the two forms would be ambiguous.
            self.wrap(name, name, f"comm in out operation:function {rest}")
            self.generic(f"pmr_{name}", [f"{name}_in_place", name])

    def add_calls_with_strings(self):
        for name, (buffer, intent, rest) in WITH_STRINGS.items():
            arguments = f"comm {buffer}:{intent} {rest}"
            self.wrap(f"pmr_{name}_array", name, arguments)

            scalar = f"{name}_scalar"
            self.interfaces.append(c_function(scalar, f"comm {buffer}:any_{intent} form {rest}"))
            dummies = parse(f"comm {buffer}:class_{intent} {rest}")
            self.procedures.append(wrapper(scalar, scalar, dummies))

            procedures = {rank: f"{name}_{rank}d" for rank in RANKS}
            for rank, procedure in procedures.items():
                dummies = parse(arguments)
                dummies[buffer] = dummies[buffer].replace("..", ",".join(":" * rank))
                if rank in USUAL_RANKS:
                    self.procedures.append(wrapper(procedure, name, dummies))
                else:
                    self.procedures.append(forwarder(procedure, f"pmr_{name}_array", dummies))
            self.generic(f"pmr_{name}", [scalar, *procedures.values()])

    def add_request_makers(self):
        for name, peer in REQUEST_MAKERS.items():
            specifics = {kind: f"{name}_{kind}" for kind in ("i4", "i8")}
            for kind, specific in specifics.items():
                arguments = f"comm buffer:kept {peer}:{kind} tag:{kind} request:new_request"
                self.interfaces.append(direct(specific, specific, parse(arguments)))
            self.generic(f"pmr_{name}", specifics.values())
            self.generic(f"pmr_{name}_array", specifics.values())


def generate():
    """The declarations and the procedures."""
    calls = Calls()
    calls.add_direct()
    calls.add_request_makers()
    calls.add_wrapped()
    calls.add_allreduce()
    calls.add_reductions()
    calls.add_calls_with_strings()
    return calls.text()
