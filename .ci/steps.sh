# Runs the steps of .ci/run, some of them side by side. A step that fails ends the run, and the steps beside it.

logs=$(mktemp -d)
started=()

stop() {
  for pid in "${started[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
  rm -rf "$logs"
}
trap stop EXIT

# step NAME COMMAND...
step() {
  local name=$1 began=$SECONDS
  shift
  echo "== $name"
  "$@"
  echo "== $name took $((SECONDS - began)) s, and ended at $SECONDS s"
}

# start NAME COMMAND...: a step in the background, in a process group of its own so that it can be stopped whole.
start() {
  set -m
  step "$@" </dev/null >"$logs/${#started[@]}" 2>&1 &
  started+=($!)
  set +m
}

# Waits for the started steps, and shows their output.
finish() {
  local index status=0
  for index in "${!started[@]}"; do
    wait "${started[index]}" || status=$?
    unset "started[index]"
    cat "$logs/$index"
    [ "$status" = 0 ] || exit "$status"
  done
}
