#!/usr/bin/env bash
# Uses the self-contained folder in a bare Debian with no Python and no network. Run it as root:
#     tests/clean_root.sh FOLDER VIDEO SCRATCH
# SCRATCH receives the Debian root, with the report and a picture of the window in its /home.
set -euo pipefail
folder=$(realpath "$1") video=$(realpath "$2") root=$(realpath -m "$3")
[ -d "$root/usr" ] || debootstrap --variant=minbase bookworm "$root" > /dev/null
if chroot "$root" sh -c 'command -v python3 || command -v python'; then exit 1; fi
rm -rf "$root/home/operator"
mkdir -p "$root/home/operator" "$root/opt/Flüge und Apps" "$root/tmp/.X11-unix"
cp "$video" "$root/home/operator/flight.mp4"
chown -R 1000:1000 "$root/home/operator"

export folder root
xvfb-run --auto-servernum --server-args "-screen 0 1366x768x24 -ac" unshare --mount --net --pid --fork bash -euo pipefail -c '
mount --bind -o ro "$folder" "$root/opt/Flüge und Apps"
mount --bind /tmp/.X11-unix "$root/tmp/.X11-unix"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mount -t proc proc "$root/proc"
inside() {
    chroot --userspec 1000:1000 "$root" env -i -C /home/operator HOME=/home/operator \
        LANG=C.UTF-8 PATH=/usr/bin DISPLAY="$DISPLAY" "/opt/Flüge und Apps/$1" "${@:2}"
}
inside skytally doctor
inside skytally analyze flight.mp4 --out flight
for out in report.pdf clip.mp4 flight.zip; do inside skytally export flight "$out"; done
inside skytally retrain flight --minutes 0.5
inside "Start Skytally" flight.zip &
window=$(timeout 60 xdotool search --sync --onlyvisible --name Skytally)
sleep 10
xwd -silent -id "$window" -out "$root/home/operator/window.xwd"
xdotool windowfocus --sync "$window" key ctrl+q
timeout 30 tail --pid $! -f /dev/null
wait $!
[ ! -e "$root/home/operator/.local/share/Skytally/logs" ]
'
echo "It works with no Python and no network."
