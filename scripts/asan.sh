# shellcheck shell=bash
# Runs tests against C parts that are built with AddressSanitizer. Its runtime comes with gcc.

asan_folder=$PWD/build/asan

# The prefix is also the Python package, as in a wheel. The Go parts are those of the pmr on PATH.
build_with_asan() {
  cmake -S . -B "$asan_folder/pmr" -GNinja --log-level=WARNING -DPMR_ASAN=ON -DPMR_PYTHON=ON \
    -DBUILD_TESTING=OFF -DPMR_GO_FROM="$(pmr config --prefix)" -DPython_EXECUTABLE="$(command -v python)" \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-Og
  cmake --build "$asan_folder/pmr" --target pmr_python -- --quiet
  ln -sf "$PWD"/python/pmr/{*.py,*.pyi,py.typed} "$asan_folder/pmr"
}

# Reports go to files, since a test that expects a rank to fail would hide one. The test programs
# do not free their own buffers; tests/faults/leaks.c looks for leaks. The runtime's dlopen ignores
# its caller's run path.
under_asan() {
  local reports=$asan_folder/reports status=0 fixed=()
  rm -rf "$reports"
  mkdir "$reports"
  # The runtime of gcc 12 crashes at its start under 32 bits of address randomization.
  if setarch -R true 2>/dev/null; then fixed=(setarch -R); fi
  PATH=$asan_folder/pmr/bin:$PATH PYTHONPATH=$asan_folder LD_LIBRARY_PATH=$asan_folder/pmr/lib \
    ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1:log_path='$reports/asan'" \
    "${fixed[@]}" "$@" || status=$?
  if grep -rl 'ERROR: AddressSanitizer' "$reports" | xargs -r cat | grep .; then return 1; fi
  return "$status"
}

# Left out are the tests that the runtime itself upsets: it handles SIGFPE, needs terabytes of address
# space, and holds on to freed memory.
asan_upsets="keeps_its_signals or too_little_address_space or lacks_a_resource"
asan_upsets+=" or test_python_lifetime and steady_state or test_python_messages and millions"
asan_pytest=(pytest -q --asan -n 3 -m "patient and not slow")

# asan_c_tests TEST...: for tests that compile C programs. Some of those start Python too, or take long.
asan_c_tests() {
  under_asan "${asan_pytest[@]}" -k "not ($asan_upsets or unloaded or gibibytes)" \
    tests/faults/test_asan.py::test_in_the_front "$@"
}

# asan_python_tests TEST...: Python is not linked with the runtime, and would hide objects in its own pools.
asan_python_tests() {
  under_asan env LD_PRELOAD="$(cc -print-file-name=libasan.so)" PYTHONMALLOC=malloc \
    "${asan_pytest[@]}" -k "not ($asan_upsets)" tests/faults/test_asan.py::test_in_the_extension "$@"
}

# Each Python rank takes a second to start here, so `make test` takes the tests that make the most calls.
asan_c_choice=(
  tests/c/test_c_abi.py::test_case\[{handles,arguments,calls_out_of_order,allocated_memory,a_forked_child_leaves_the_job_alone}-2]
  tests/c/test_c_collectives.py::{test_results,test_mistakes_and_losses}\[2]
  tests/c/test_c_messages.py::test_case\[{wrong_arguments_send_nothing-1,strided_swapped_and_typed_arrays-2}]
  tests/c/test_c_one_sided.py::test_case\[{wrong_accesses_are_refused_and_move_nothing,every_atomic_on_every_type}-2]
  'tests/faults/test_campaign.py::test_kind[kill]'
)
asan_python_choice=(
  tests/python/test_python_{bad_input.py::test_wrong_arrays,collectives.py::test_collectives}\[2]
  tests/python/test_python_{halos.py::test_grids_and_halos,heap_lifetime.py::test_lifetimes}\[2]
  tests/python/test_python_{messages.py::test_messages,objects.py::test_collectives_on_objects}\[2]
  tests/python/test_python_{allreduce.py::test_a_function_combines_in_rank_order,one_sided.py::test_accesses}\[1]
  'tests/python/test_python_recovery.py::test_recovery_calls_with_no_death[3]'
)
