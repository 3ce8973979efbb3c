#!/usr/bin/env bash
# Builds the Dockerfile without a Docker engine or a registry, as root, on Debian.
# Needs debootstrap, buildah and apptainer.
#
#   container/build.sh IMAGE.sif [BUILDAH OPTION ...]
set -euo pipefail

image=$(realpath "${1:?usage: container/build.sh IMAGE.sif [BUILDAH OPTION ...]}")
shift
checkout=$(dirname "$(dirname "$(realpath "$0")")")
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
buildah=(buildah --storage-driver vfs --root "$work/images" --runroot "$work/run")

debootstrap --variant=minbase --include=ca-certificates bookworm "$work/base"
rm -f "$work"/base/var/cache/apt/archives/*.deb
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$work/base" /
"${buildah[@]}" commit --quiet "$base" het_bids-base

"${buildah[@]}" bud --isolation chroot --build-arg BASE_IMAGE=localhost/het_bids-base \
    --tag het_bids "$@" "$checkout"
"${buildah[@]}" push het_bids "docker-archive:$work/het_bids.tar:het_bids:latest"
APPTAINER_CACHEDIR=$work/cache apptainer build --force "$image" "docker-archive:$work/het_bids.tar"
echo "$image unpacks to $(du -m "$work/het_bids.tar" | cut -f1) MiB."
