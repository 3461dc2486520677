#!/usr/bin/env bash
# Release 6ea7dfe wrote the files beside this one with these commands, from scene.toml,
# settings.toml and mask.csv. Every later release must run them too. Never write the files again.
set -euo pipefail
search=(multibeam search recording.h5 --settings settings.toml --device cpu --threads 1)

multibeam simulate scene.toml -o recording.h5
touch -d 2026-01-02T00:00:00Z recording.h5  # a journal knows its input by size and time
"${search[@]}" -o detections.h5 --profile-json profile.json
multibeam convert detections.h5 detections.csv
multibeam convert detections.h5 detections.dat
multibeam validate detections.csv detections.h5 --strict
multibeam sift detections.h5 --mask mask.csv -o candidates.h5
multibeam sift detections.csv --mask mask.csv -o candidates.csv
for name in recording detections candidates; do multibeam info $name.h5 --json >$name.info.json; done
"${search[@]}" -o shard0.h5 --shard 0/2
"${search[@]}" -o shard1.h5 --shard 1/2

# A limit on the size of files stops two searches part of the way, as a full disk would.
(ulimit -f 8 && "${search[@]}" -o whole.csv) || test $? = 3
(ulimit -f 4 && "${search[@]}" -o subbands.csv --set subband_hz=100 --beam-width 0.05 \
  --time 0:50 --beams north) || test $? = 3
