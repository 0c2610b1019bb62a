#!/bin/sh
# hfi.sh COMMAND...: runs COMMAND on a mock Omni-Path host, in a private mount namespace.
# libpsm2 starts only where /dev/hfi1_0 exists. Kept to its self and shm devices, it never opens it.
# The command also gets an empty /dev/shm, which vanishes with it.
set -eu

if [ "${1-}" != --inside ]; then
  [ "$(id -u)" = 0 ] && user= || user=--map-root-user
  exec unshare --mount $user sh "$0" --inside "$@"
fi
shift

# The new /dev is built on the old /dev/shm, where the real devices can still be bound into it.
new=/dev/shm
mount -t tmpfs -o mode=755 hfi $new
for device in null zero full random urandom; do
  touch $new/$device
  mount --bind /dev/$device $new/$device
done
mkdir -p $new/shm $new/sysfs/hfi1_0
touch $new/hfi1_0
ln -s /proc/self/fd $new/fd
mount --rbind $new /dev

export PSM2_DEVICES=self,shm HFI_SYSFS_PATH=/dev/sysfs/hfi1_0
exec "$@"
