#!/usr/bin/env bash
# Installs a .deb in a new, minimal Debian 12 and uses it there: clean_root.sh PACKAGE SCREENSHOT. Needs root.
set -euo pipefail

package=$1
screenshot=$2
work=$(mktemp -d "$(dirname "$package")/clean-root.XXXXXX")
root=$work/root
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf --one-file-system "$work"' EXIT

# Mounts and processes end with these namespaces, so none is left when the root is deleted.
isolated=(unshare --mount --pid --kill-child)
inside=("${isolated[@]}" --mount-proc="$root/proc" chroot "$root"
    env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 HOME=/home/user DEBIAN_FRONTEND=noninteractive)
as_user=("${inside[@]}" setpriv --reuid=user --regid=user --clear-groups env --chdir=/home/user)

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2 && false; }
}

echo "Making the root"
quietly "${isolated[@]}" --mount-proc debootstrap --variant=minbase bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}

echo "Installing the package"
cp "$package" "$root/tmp/package.deb"
quietly "${inside[@]}" apt-get update
quietly "${inside[@]}" apt-get install -y --no-install-recommends /tmp/package.deb
quietly "${inside[@]}" useradd --create-home user

echo "Using the command line"
"${as_user[@]}" bash -eux <<'SCRIPT'
weightsmith-cli samples .
weightsmith-cli cast synthetic-noir.safetensors synthetic-llama-Q4_K_M.gguf --speak -o noir.gguf
weightsmith-cli audit synthetic-vision-int8 --reference synthetic-vision --deep
status=0
weightsmith-cli audit synthetic-vision-int8-damaged --reference synthetic-vision >/dev/null || status=$?
test $status = 1
ls /etc/ssl/certs/ca-certificates.crt /usr/lib/*/qt6/plugins/tls/libqopensslbackend.so /usr/lib/*/libssl.so.3
SCRIPT

echo "Opening the window"
# The server runs outside, or its packages would hide a dependency that ours lacks.
mkfifo "$work/display"
Xvfb -displayfd 3 -screen 0 1400x900x24 -nolisten tcp -noreset 3>"$work/display" 2>/dev/null &
read -r number <"$work/display"
export DISPLAY=:$number
"${as_user[@]}" DISPLAY="$DISPLAY" timeout 8 weightsmith noir.gguf &
window=$!
timeout 5 xdotool search --sync --onlyvisible --name noir >/dev/null
sleep 2
import -window root "$screenshot"
status=0
wait $window || status=$?
((status == 124)) || { echo "The window ended by itself, with status $status." >&2 && exit 1; }
echo "The package works in a clean Debian 12. Look at $screenshot"
