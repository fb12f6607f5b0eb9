# Shared by the recipes: starts the distribution's redis-server on loopback with the PROBE_*
# variables that it is given, and stops it again. PORT chooses another port.
build=$(realpath "${LIBPROBE_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../build}")
port=${PORT:-16379}

start_server() {
    log=$(mktemp)
    env "$@" PROBE_QUIET=1 LD_PRELOAD="$build/libprobe.so" \
        redis-server --bind 127.0.0.1 --port "$port" --save '' --logfile "$log" &
    server=$!
    trap 'kill "$server" 2>/dev/null; rm -f "$log"' EXIT
    # Its own log and not the port, which may be another server's.
    until grep -q 'eady to accept' "$log"; do
        kill -0 "$server" 2>/dev/null || { cat "$log" >&2; exit 1; }
        sleep 0.05
    done
}

stop_server() {
    kill "$server"
    wait "$server"
    trap - EXIT
    rm -f "$log"
}

client() {
    "$1" -h 127.0.0.1 -p "$port" "${@:2}" >/dev/null
}
