#!/bin/sh
set -e
docker build -t rowops .
docker run --rm \
    --gpus all \
    rowops "$@"
