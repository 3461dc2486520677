#!/usr/bin/env bash
# Release 8002d03 wrote the files beside this one with these commands, from scene.toml,
# settings.toml and cadence.toml. Every later release must run them too. Never write the files again.
set -euo pipefail
search=(multibeam search recording.h5 --settings settings.toml --device cpu --threads 1)
search_scans=(multibeam search scan_{1_on,2_off,3_on}.h5 --max-drift 1 --device cpu --threads 1)

multibeam simulate scene.toml -o recording.h5
"${search[@]}" -o detections.h5 --profile-json profile.json
"${search[@]}" -o shard0.csv --shard 0/2
multibeam simulate cadence.toml -o scan.h5
"${search_scans[@]}" -o cadence_detections.h5
for prefix in "" cadence_; do
  multibeam convert ${prefix}detections.h5 ${prefix}detections.csv
  for format in h5 csv; do
    multibeam sift ${prefix}detections.$format -o ${prefix}candidates.$format
  done
done
multibeam convert cadence_detections.h5 cadence_detections.dat
multibeam stamps candidates.h5 -o stamps --top 1
multibeam stamps cadence_candidates.h5 -o cadence_stamps --top 1
for name in recording scan_1_on {,cadence_}{detections,candidates,stamps/candidate_0001}; do
  multibeam info $name.h5 --json >$name.info.json
done

# A limit on the size of files stops two searches part of the way, as a full disk would.
(ulimit -f 2 && "${search[@]}" -o whole.csv) || test $? = 3
(ulimit -f 2 && "${search_scans[@]}" -o scans.csv --set block_s=80) || test $? = 3
