#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It runs the scripts that guest.py names on the second serial port.
/bin/busybox --install -s /bin
set -e
for module in /modules/*; do insmod "$module"; done

share=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$share,ro,cache=loose" host /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t devtmpfs dev /host/dev
mount -t tmpfs run /host/run
mkdir /host/dev/shm /host/run/jobs /host/run/tmp
mount -t tmpfs shm /host/dev/shm
mount -t 9p -o "$share" jobs /host/run/jobs
ln -s /proc/self/fd /host/dev/fd
hostname guest
ulimit -l unlimited

PATH=/usr/sbin:/usr/bin:/sbin:/bin /bin/chroot /host sh -ec '
  ip link set lo up
  ip link add net0 type dummy
  ip address add 10.9.0.1/24 dev net0
  ip link set net0 up
  rdma link add rxe0 type rxe netdev net0'

set +e
exec </host/dev/ttyS1 3>/host/dev/ttyS1
stty raw -echo
echo ready >&3
while read -r job; do
  files=/host/run/jobs/$job
  chroot /host /bin/sh "/run/jobs/$job.sh" </host/dev/null >"$files.out" 2>"$files.err" 3>&-
  echo $? >&3
done
