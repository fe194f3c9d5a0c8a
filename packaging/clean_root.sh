# Functions that try something in a new, minimal Debian. They need root. DEBIAN_MIRROR chooses a mirror.

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && false; }
}

# make_root SUITE FOLDER: makes it under FOLDER, as $jail, with a user named user. It goes when the script ends.
make_root() {
    echo "Making a root of Debian $1"
    scratch=$(mktemp -d "$2/clean-root.XXXXXX")
    jail=$scratch/root
    trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf --one-file-system "$scratch"' EXIT
    quietly mmdebstrap --variant=minbase --dpkgopt=force-unsafe-io "$1" "$jail" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
    in_root useradd --create-home user
}

# Mounts and processes end with the namespaces, so none is left when the root is deleted.
in_root() {
    # shellcheck disable=SC2016
    unshare --mount --pid --kill-child --mount-proc="$jail/proc" sh -c 'mount -t devpts devpts "$0/dev/pts" &&
        exec chroot "$0" "$@"' "$jail" \
        env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 HOME=/home/user DEBIAN_FRONTEND=noninteractive "$@"
}

as_user() {
    in_root setpriv --reuid=user --regid=user --clear-groups env --chdir=/home/user "$@"
}

install_in_root() {
    quietly in_root apt-get update
    quietly in_root apt-get install -y --no-install-recommends "$@"
}

# use_command_line PROGRAM: leaves noir.gguf in the user's home.
use_command_line() {
    echo "Using the command line"
    as_user cli="$1" bash -eu <<'SCRIPT'
"$cli" samples . >/dev/null
"$cli" cast synthetic-noir.safetensors synthetic-llama-Q4_K_M.gguf --speak -o noir.gguf | tail -n 1
"$cli" audit synthetic-vision-int8 --reference synthetic-vision --deep >/dev/null
status=0
"$cli" audit synthetic-vision-int8-damaged --reference synthetic-vision >/dev/null || status=$?
test $status = 1
SCRIPT
}

# expect_window SECONDS TITLE SCREENSHOT COMMAND...: the user's command must show that window in time, and end well
# when it is told to quit.
expect_window() {
    echo "Opening the window"
    local number window program
    # The server runs outside, or its packages would hide a library that is lacking.
    mkfifo "$scratch/display"
    Xvfb -displayfd 3 -screen 0 1400x900x24 -nolisten tcp -noreset 3>"$scratch/display" 2>/dev/null &
    read -r number <"$scratch/display"
    export DISPLAY=:$number
    as_user DISPLAY="$DISPLAY" "${@:4}" &
    program=$!
    local deadline=$((SECONDS + $1))
    until window=$(xdotool search --onlyvisible --name "$2"); do
        if ((SECONDS > deadline)) || ! kill -0 "$program" 2>/dev/null; then
            echo "No window named $2 appeared." >&2
            return 1
        fi
        sleep 1
    done
    sleep 2
    import -window root "$3"
    xdotool windowfocus --sync "${window%%$'\n'*}" key ctrl+q
    wait "$program"
}
