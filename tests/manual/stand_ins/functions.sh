# shellcheck shell=bash
# What manual_recipes.py puts in place of commands that cannot run as they stand.

# accepts SCRIPT ARGUMENT...: the script parses them, and goes no further.
accepts() {
  python - "$CHECKOUT/$1" "${@:2}" <<'END'
import argparse, os, runpy, sys
parse = argparse.ArgumentParser.parse_args
argparse.ArgumentParser.parse_args = lambda *words: (parse(*words), sys.exit(0))
del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
END
}

# These run the batch script on their input. Only Slurm is real; the others' jobs get their host lists.
submit_to_SBATCH() {
  { echo '#!/bin/sh' && cat; } >batch.sh
  sbatch --wait --output=batch.out --nodes=2 --ntasks-per-node=2 --cpus-per-task=1 batch.sh ||
    ! cat batch.out
}
submit_to_PBS() {
  printf 'host0\nhost1\n' >nodes
  PBS_NODEFILE=$PWD/nodes PBS_O_WORKDIR=$PWD LD_LIBRARY_PATH=/lib sh -ec "$(cat)"
}
submit_to_BSUB() { LSB_MCPU_HOSTS='host0 2 host1 2' sh -ec "$(cat)"; }

# launcher_runs COMMAND: that is the ssh or the srun by which `pmr run` starts an agent.
launcher_runs() {
  local program=${1%% *} expected=${1/HOST/host0}
  mkdir -p spies
  printf '#!/bin/sh\necho %s "$@" >spied\nexec %q "$@"\n' "$program" "$(command -v "$program")" >"spies/$program"
  chmod +x "spies/$program"
  case $program in
    ssh) PATH=$PWD/spies:$PATH pmr run --hosts host0 true ;;
    srun) PATH=$PWD/spies:$PATH salloc --nodes=2 pmr run true ;;
  esac
  diff spied - <<<"${expected/\/path\/to\/pmr/$(pmr config --prefix)/bin/pmr}"
}

# until_it_says TEXT COUNT COMMAND...: leaves it running once that many of its lines have the text.
# The job ends with this shell.
until_it_says() {
  : >said
  "${@:3}" </dev/null &>>said &
  job=$!
  trap 'kill "$job" && wait "$job" || true' EXIT
  until (($(grep -c "$1" said) >= $2)); do
    kill -0 "$job" || { cat said && exit 1; }
    sleep 0.05
  done
  cat said
}

start_a_stuck_job() {
  SOLVER_HANGS=1 until_it_says waiting 2 pmr run -n 2 ./solver >/dev/null
  until [[ $(pmr stacks "$job") == *Deadlock* ]]; do :; done
  stuck_rank=$(awk 'NR == 1 { print $NF }' said)
}
