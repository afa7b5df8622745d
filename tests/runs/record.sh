#!/bin/sh
# record.sh FOLDER NAME...: run each NAME.cu of this folder on an NVIDIA GPU, and write FOLDER/NAME.txt.
set -eu
folder=$1
shift
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
for name; do
  nvcc -std=c++17 -arch=native -w "$(dirname "$0")/$name.cu" -o "$scratch/$name" -lcuda
  "$scratch/$name" >"$folder/$name.txt"
done
