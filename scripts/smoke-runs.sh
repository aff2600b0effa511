#!/usr/bin/env bash
# Usage: smoke-runs.sh LAUNCHER
# Checks, in the working directory, that the virvel on PATH runs and recovers to the same bits.
set -euo pipefail
launcher=$1
# Three ranks, on however few cores, in Open MPI 4 and 5.
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_mpi_yield_when_idle=1

# Every path holds what a shell or an MPI library might interpret.
mkdir "kör 12:00 'a' \$b;"
cd "$_"
touch log

finish() {
    local code=$?
    # launch ends its ranks, frozen ones too.
    jobs -pr | xargs -r kill
    wait
    ((code == 0)) || { tail -n 40 log; echo "The smoke test failed."; }
}
trap finish EXIT
trap 'exit 1' TERM INT

same_results() {
    compgen -G "$1/fields/*.h5" >/dev/null
    cmp "$1/series.csv" "$2/series.csv"
    diff -r "$1/fields" "$2/fields"
}

await() {
    until "$@"; do
        [[ -n $(jobs -pr) ]] || { echo "launch ended before $*"; return 1; }
        sleep 0.05
    done
}

has_lines() { [[ -f $3 ]] && (($(grep -c "$2" "$3") >= $1)); }

await_steps_of_attempt() {
    await has_lines "$1" '"event":"start"' recovered/events.jsonl
    await test -f recovered/series.csv
    await has_lines $(($(wc -l <recovered/series.csv) + 10)) , recovered/series.csv
}

# SIGNAL ATTEMPT
signal_second_rank() {
    kill -s "$1" "$(grep -o '"pid": *[0-9]*' "recovered/attempts/$2/ranks.json" | sed -n '2s/.*: *//p')"
}

virvel init taylor-green >>log
vortex=(taylor-green.toml --set 'grid.points=[20,10,11]' --set time.steps=3)
virvel run "${vortex[@]}" --out alone >>log 2>&1
echo "As $(id -un), with $(sed -n 's/^mpi  *//p' log):"
for strategy in alltoall pairwise pipelined; do
    "$launcher" -n 3 virvel run "${vortex[@]}" --transpose $strategy --out $strategy >>log 2>&1 </dev/null
    same_results $strategy alone
    echo "ok: $strategy on 3 ranks gives the bits of 1 rank"
done

virvel init convection >>log
plumes=(convection.toml --set 'grid.points=[8,9,8]' --set 'time={dt=0.01,steps=1e9}'
    --set 'output={series={steps=1},checkpoint={steps=4},fields={at=[0.02]}}')
launch=(virvel launch -n 3 --launcher "$launcher" --stall-timeout 4s --tolerate-slowness --out recovered)
"${launch[@]}" "${plumes[@]}" >>log 2>&1 &
await_steps_of_attempt 1
signal_second_rank STOP 1
await_steps_of_attempt 2
signal_second_rank KILL 2
await_steps_of_attempt 3
touch recovered/STOP
wait $! || (($? == 77))
[[ $(grep '"event":"incident"' recovered/events.jsonl | tr -d '\n') == *'"stall"'*'"crash"'* ]]

# Both go on to one last step, for a snapshot.
plumes+=(--set "time.steps=$(wc -l <recovered/series.csv)")
"${launch[@]}" "${plumes[@]}" >>log 2>&1
virvel run "${plumes[@]}" --out calm >>log 2>&1
same_results recovered calm
echo "ok: launch recovers from a frozen rank and a killed one, to the same bits"
